interface Reply {
  meta: any
  body: Uint8Array
}

/** Makes a call's result of its reply. An empty body is not there. */
type ReadReply<Result> = (meta: any, body?: Uint8Array) => Result

const asReply: ReadReply<Reply> = (meta, body = new Uint8Array()) => ({ meta, body })

/** Settles a call's promise. */
type Settle = (error: string | undefined, meta: unknown, body?: Uint8Array) => void

const awaited = new Map<number, Settle>()

/** A refusal rejects with `failure`, which the caller makes so that it has the caller's stack. */
function settler<Result>(
  failure: Error,
  read: ReadReply<Result>,
  resolve: (result: Result) => void,
  reject: (error: unknown) => void,
): Settle {
  return (error, meta, body) => {
    try {
      if (!error) return resolve(read(meta, body))
      define(failure, 'message', error, false)
      throw failure
    } catch (thrown) {
      reject(thrown)
    }
  }
}

function call(failure: Error, op: string, args: object, body: string | Uint8Array = ''): Promise<Reply> {
  return new Promise((resolve, reject) => {
    awaited.set(host.call(op, stringify(args), body), settler(failure, asReply, resolve, reject))
  })
}

function deliver(id: number, error: string | undefined, meta: unknown, body?: Uint8Array): void {
  awaited.get(id)?.(error, meta, body)
  awaited.delete(id)
  if (id === firstInLine) startNextInLine()
}

/** The fetches that have been sent, and neither answered nor aborted. */
let openFetches = 0

/** Storage calls and follow-up runs go one by one, in the order made, awaited or not. This is the first's id. */
let firstInLine = 0
/** What starts each of the others, from `lineAt` on. One that throws has rejected its promise, and gives 0. */
const line: ((() => number) | undefined)[] = []
let lineAt = 0

function startNextInLine(): void {
  for (firstInLine = 0; !firstInLine && lineAt < line.length; line[lineAt++] = undefined) firstInLine = line[lineAt]!()
}

/** These calls are the most frequent, so each makes one promise and no more. What `describe` throws rejects it. */
function callInLine<Result>(
  op: string,
  read: ReadReply<Result>,
  describe: () => [args: object, body?: string],
): Promise<Result> {
  const failure = new Error()
  return new Promise((resolve, reject) => {
    const request = describe()
    const steps = enclosingSteps()
    const args = stringify(steps ? { ...request[0], steps } : request[0])
    line.push(() => {
      try {
        const id = host.call(op, args, request[1] ?? '')
        awaited.set(id, settler(failure, read, resolve, reject))
        return id
      } catch (thrown) {
        return (reject(thrown), 0)
      }
    })
    if (!firstInLine) startNextInLine()
  })
}

const asMeta: ReadReply<any> = (meta) => meta

/** Whether the language or a library may read a member only to find out what kind of object this is. */
function isProbe(name: string | symbol): boolean {
  return typeof name === 'symbol' || name in Object.prototype || /^(then|toJSON|length|nodeType|_.*|\$.*)$/.test(name)
}

/** A prototype on which every member throws, so that one that an object lacks is not taken for undefined. */
function nothingElse(owner: string): object {
  return new Proxy(Object.create(Object.prototype), {
    get(target, name, receiver) {
      if (isProbe(name)) return Reflect.get(target, name, receiver)
      throw unsupported(`${owner}.${String(name)}`)
    },
  })
}

function refuseOptions(method: string, options: object | null): void {
  const [name] = Array.isArray(options) ? [] : Object.keys(options ?? {})
  if (name) throw unsupported(`The option "${name}" of packageStorage().${method}`)
}

const asStored: ReadReply<unknown> = (meta, body) => (meta.found ? parse(utf8Text(body!)) : null)

const storage = Object.freeze({
  __proto__: nothingElse('packageStorage()'),
  get(key: string): Promise<unknown> {
    return callInLine('storage.get', asStored, () => [{ key: wellFormed(key) }])
  },
  set(key: string, value: unknown, options?: unknown): Promise<void> {
    return callInLine('storage.set', () => {}, () => {
      if (typeof options === 'object') refuseOptions('set', options)
      const text = stringify(value)
      if (text === undefined) throw new TypeError(`Storage holds JSON values, and this is ${typeof value}`)
      return [{ key: wellFormed(key) }, text]
    })
  },
  delete(key: string): Promise<boolean> {
    return callInLine('storage.delete', (meta) => meta.found, () => [{ key: wellFormed(key) }])
  },
  list(options: { prefix?: string; after?: string; limit?: number } = {}) {
    return callInLine('storage.list', asMeta, () => {
      const { prefix, after, limit, ...others } = options
      refuseOptions('list', others)
      return [{ prefix, after, limit }]
    })
  },
})

function packageContext(kodyId: string) {
  return Object.freeze({
    __proto__: nothingElse('packageContext'),
    kodyId,
    get packageId() {
      return host.packageId() || undefined
    },
  })
}

async function callTool(name: string, input: unknown = {}): Promise<unknown> {
  const { body } = await call(new Error(), 'tool', { name }, stringify(input))
  return body.length ? parse(utf8Text(body)) : null
}

/** Any member is a tool, but for those that the language itself probes an object for. */
function tools(members: Record<PropertyKey, unknown>): object {
  return new Proxy(members, {
    get: (_, name) =>
      typeof name === 'symbol' || name in members || name === 'then' || name === 'toJSON'
        ? members[name]
        : (input: unknown) => callTool(name, input),
  })
}

const kody = tools({ webhooks: tools({}) })
