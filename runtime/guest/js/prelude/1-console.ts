const inspectDepth = 4
const inspectItems = 100

/** Shows a value on one line, much as Node does. */
function inspect(value: unknown, parents: object[] = []): string {
  switch (typeof value) {
    case 'string':
      return stringify(value)
    case 'bigint':
      return `${value}n`
    case 'function':
      return `[Function: ${value.name || '(anonymous)'}]`
    case 'object':
      if (value === null) return 'null'
      return (!parents.length && host.inspectPlain(value, inspectDepth, inspectItems)) || inspectObject(value, parents)
    default:
      return Object.is(value, -0) ? '-0' : String(value)
  }
}

function inspectObject(value: object, parents: object[]): string {
  if (parents.includes(value)) return '[Circular]'
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date'
  if (value instanceof RegExp || value instanceof URL) return String(value)
  if (parents.length > inspectDepth) return Array.isArray(value) ? '[Array]' : '[Object]'
  const show = (child: unknown) => inspect(child, [...parents, value])
  if (value instanceof Error) {
    const text = `${value}\n${value.stack ?? ''}`.trimEnd()
    return value.cause === undefined ? text : `${text}\nCaused by: ${show(value.cause)}`
  }
  const kind: string = Object.getPrototypeOf(value)?.constructor?.name ?? 'Object'
  const label = kind === 'Object' || kind === 'Array' ? '' : `${kind} `
  if (value instanceof Map || value instanceof PairList) {
    return label + inspectList('{}', value as Iterable<Pair>, ([key, item]) => `${show(key)} => ${show(item)}`)
  }
  if (Array.isArray(value) || value instanceof Set || (ArrayBuffer.isView(value) && !(value instanceof DataView))) {
    return label + inspectList('[]', value as Iterable<unknown>, show)
  }
  const showMember = (key: string) => `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : stringify(key)}: ${show(Reflect.get(value, key))}`
  return label + inspectList('{}', Object.keys(value), showMember)
}

function inspectList<T>(brackets: string, items: Iterable<T>, show: (item: T) => string): string {
  const shown: string[] = []
  for (const item of items) {
    if (shown.push(shown.length < inspectItems ? show(item) : '…') > inspectItems) break
  }
  return shown.length ? `${brackets[0]} ${shown.join(', ')} ${brackets[1]}` : brackets
}

function plain(value: unknown): string {
  return typeof value === 'string' ? value : inspect(value)
}

function format(args: unknown[]): string {
  if (args.length < 2 || typeof args[0] !== 'string') return args.map(plain).join(' ')
  const rest = args.slice(1)
  const filled = args[0].replace(/%[sdifoOjc%]/g, (mark) => {
    if (mark === '%%') return '%'
    if (!rest.length) return mark
    const value = rest.shift()
    if (mark === '%c') return ''
    if (mark === '%j') return stringify(value)
    if (mark === '%i') return String(parseInt(String(value)))
    if (mark === '%d' || mark === '%f') return String(Number(value))
    return mark === '%s' ? plain(value) : inspect(value)
  })
  return [filled, ...rest.map(plain)].join(' ')
}

function logger(prefix: string) {
  return (...args: unknown[]) => host.log(prefix + format(args))
}

const log = logger('')
const counts = new Map<string, number>()
const stopwatches = new Map<string, number>()

const console = {
  log,
  info: log,
  debug: log,
  dir: (value: unknown) => log(inspect(value)),
  table: log,
  group: log,
  groupCollapsed: log,
  groupEnd() {},
  warn: logger('warn: '),
  error: logger('error: '),
  trace: (...args: unknown[]) => host.log(`Trace: ${format(args)}\n${new Error().stack}`.trimEnd()),
  assert(holds: unknown, ...args: unknown[]) {
    if (!holds) host.log(`Assertion failed: ${format(args)}`)
  },
  count(label = 'default') {
    counts.set(label, (counts.get(label) ?? 0) + 1)
    host.log(`${label}: ${counts.get(label)}`)
  },
  countReset: (label = 'default') => void counts.delete(label),
  time: (label = 'default') => void stopwatches.set(label, now()),
  timeLog: (label = 'default') => host.log(`${label}: ${(now() - (stopwatches.get(label) ?? NaN)).toFixed(3)}ms`),
  timeEnd(label = 'default') {
    console.timeLog(label)
    stopwatches.delete(label)
  },
}
