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

/** The end of the line of storage calls. They go one by one, in the order made, awaited or not. */
let lastStorageCall: Promise<unknown> | undefined

function storageCall(op: string, args: object, body?: string): Promise<Reply> {
  const failure = new Error()
  const start = () => call(failure, `storage.${op}`, args, body)
  const reply = lastStorageCall ? lastStorageCall.then(start) : start()
  lastStorageCall = reply.catch(() => {})
  return reply
}

const storage = Object.freeze({
  async get(key: string): Promise<unknown> {
    const { meta, body } = await storageCall('get', { key: wellFormed(key) })
    return meta.found ? parse(utf8Text(body)) : null
  },
  async set(key: string, value: unknown): Promise<void> {
    const text = stringify(value)
    if (text === undefined) throw new TypeError(`Storage holds JSON values, and this is ${typeof value}`)
    await storageCall('set', { key: wellFormed(key) }, text)
  },
  async delete(key: string): Promise<boolean> {
    return (await storageCall('delete', { key: wellFormed(key) })).meta.found
  },
  async list({ prefix, after, limit }: { prefix?: string; after?: string; limit?: number } = {}) {
    return (await storageCall('list', { prefix, after, limit })).meta
  },
})

function packageContext(kodyId: string) {
  return Object.freeze({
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
