interface Reply {
  meta: any
  body: Uint8Array
}

const awaited = new Map<number, (error: string, meta: unknown, body: Uint8Array) => void>()

/** Starts a host call. A refusal rejects with `failure`, which the caller makes so that it has the caller's stack. */
function call(failure: Error, op: string, args: object, body: string | Uint8Array = ''): Promise<Reply> {
  return new Promise((resolve, reject) => {
    awaited.set(host.call(op, stringify(args), body), (error, meta, body) => {
      if (!error) return resolve({ meta, body })
      define(failure, 'message', error, false)
      reject(failure)
    })
  })
}

function deliver(id: number, error: string, meta: unknown, body: Uint8Array): void {
  awaited.get(id)?.(error, meta, body)
  awaited.delete(id)
}

/** The fetches that have been sent, and neither answered nor aborted. */
let openFetches = 0

/** The end of the line of storage calls and follow-up runs. They go one by one, in the order made, awaited or not. */
let lastInLine: Promise<unknown> | undefined
let callsInLine = 0

function callInLine(op: string, args: object, body?: string): Promise<Reply> {
  const failure = new Error()
  const steps = enclosingSteps()
  const start = () => call(failure, op, steps ? { ...args, steps } : args, body)
  const reply = lastInLine ? lastInLine.then(start) : start()
  const close = () => void callsInLine--
  callsInLine++
  lastInLine = reply.then(close, close)
  return reply
}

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

const storage = Object.freeze({
  __proto__: nothingElse('packageStorage()'),
  async get(key: string): Promise<unknown> {
    const { meta, body } = await callInLine('storage.get', { key: wellFormed(key) })
    return meta.found ? parse(utf8Text(body)) : null
  },
  async set(key: string, value: unknown, options?: unknown): Promise<void> {
    if (typeof options === 'object') refuseOptions('set', options)
    const text = stringify(value)
    if (text === undefined) throw new TypeError(`Storage holds JSON values, and this is ${typeof value}`)
    await callInLine('storage.set', { key: wellFormed(key) }, text)
  },
  async delete(key: string): Promise<boolean> {
    return (await callInLine('storage.delete', { key: wellFormed(key) })).meta.found
  },
  async list({ prefix, after, limit, ...others }: { prefix?: string; after?: string; limit?: number } = {}) {
    refuseOptions('list', others)
    return (await callInLine('storage.list', { prefix, after, limit })).meta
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
