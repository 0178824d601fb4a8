// Node's HTTP client, on fetch. A request goes when it has ended, and its answer comes whole.
import { Buffer } from 'node:buffer'
import { EventEmitter } from 'node:events'
import { Readable, Writable } from 'node:stream'
import { lacking, unsupported } from './shared'

type Options = Record<string, any>

/** The server keeps the connections, so an agent has nothing to do but hold its options. */
function Agent(this: any, options: Options = {}) {
  EventEmitter.call(this)
  Object.assign(this, { options, keepAlive: !!options.keepAlive, sockets: {}, freeSockets: {}, requests: {} })
}
Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype)
Agent.prototype.destroy = () => {}

/** The options that would change whom a request reaches, or whom it trusts. */
const connectionOptions = ['ca', 'cert', 'pfx', 'socketPath', 'localAddress', 'proxy']

function refuseConnectionOptions(options: Options): void {
  const { agent } = options
  const name = connectionOptions.find((name) => options[name] ?? agent?.options?.[name] ?? agent?.[name])
  if (name) throw unsupported(`The option "${name}" of an HTTP request`)
}

/** Libraries listen to a request's socket, and set its options. */
function newSocket(): object {
  const socket = Object.assign(new EventEmitter(), { connecting: false, destroyed: false })
  for (const name of ['setKeepAlive', 'setNoDelay', 'setTimeout', 'ref', 'unref', 'destroy'])
    socket[name] = () => socket
  return socket
}

class IncomingMessage extends Readable {
  constructor(response: Response, body: Uint8Array, req: ClientRequest) {
    super({ read() {} })
    const headers: Record<string, string | string[]> = Object.fromEntries(response.headers)
    if (headers['set-cookie']) headers['set-cookie'] = response.headers.getSetCookie()
    Object.assign(this, {
      statusCode: response.status,
      statusMessage: response.statusText,
      httpVersion: '1.1',
      complete: true,
      url: '',
      headers,
      rawHeaders: [...response.headers].flat(),
      trailers: {},
      rawTrailers: [],
      req,
      socket: req.socket,
    })
    this.push(Buffer.from(body))
    this.push(null)
  }

  setTimeout(): this {
    return this
  }
}

class ClientRequest extends Writable {
  readonly socket = newSocket()
  #url: string
  #headers = new Map<string, unknown>()
  #body: Uint8Array[] = []
  #cancel = new AbortController()
  #timer?: number

  constructor(options: Options, onResponse?: Function) {
    super({ autoDestroy: false, signal: options.signal })
    refuseConnectionOptions(options)
    const { protocol, port, auth, timeout, headers } = options
    const host = options.hostname || options.host || 'localhost'
    const origin = new URL(`${protocol}//${/^[^[]*:.*:/.test(host) ? `[${host}]` : host}`)
    if (port) origin.port = port
    Object.assign(this, { protocol, host, path: options.path || '/', method: (options.method || 'GET').toUpperCase() })
    if (!this.path.startsWith('/')) throw unsupported('An HTTP request through a proxy')
    this.#url = origin.origin + this.path
    for (const name in headers) this.setHeader(name, headers[name])
    if (auth && !this.hasHeader('authorization'))
      this.setHeader('authorization', `Basic ${Buffer.from(auth).toString('base64')}`)
    if (onResponse) this.once('response', onResponse)
    if (timeout) this.setTimeout(timeout)
    queueMicrotask(() => this.emit('socket', this.socket))
  }

  setHeader = (name: string, value: unknown) => (this.#headers.set(name.toLowerCase(), value), this)
  getHeader = (name: string) => this.#headers.get(name.toLowerCase())
  hasHeader = (name: string) => this.#headers.has(name.toLowerCase())
  removeHeader = (name: string) => void this.#headers.delete(name.toLowerCase())
  getHeaders = () => Object.fromEntries(this.#headers)
  getHeaderNames = () => [...this.#headers.keys()]
  flushHeaders() {}
  setNoDelay() {}
  setSocketKeepAlive() {}

  setTimeout(ms: number, listener?: Function): this {
    clearTimeout(this.#timer)
    if (listener) this.once('timeout', listener)
    if (ms) this.#timer = setTimeout(() => this.emit('timeout'), ms)
    return this
  }

  abort(): void {
    this.aborted = true
    this.emit('abort')
    this.destroy()
  }

  _write(chunk: Uint8Array, _: unknown, next: () => void): void {
    this.#body.push(Buffer.from(chunk))
    next()
  }

  _final(done: () => void): void {
    done()
    this.#send().then(
      (message) => queueMicrotask(() => this.#answer(message)),
      (error) => this.destroy(error),
    )
  }

  _destroy(error: unknown, done: (error: unknown) => void): void {
    clearTimeout(this.#timer)
    this.#cancel.abort()
    done(error ?? (this.res ? null : Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' })))
  }

  async #send(): Promise<IncomingMessage> {
    const headers = [...this.#headers].flatMap(([name, value]) =>
      [value].flat().map((item): [string, string] => [name, `${item}`]),
    )
    const body = Buffer.concat(this.#body)
    const init = { method: this.method, headers, body: body.length ? body : null, signal: this.#cancel.signal }
    const response = await fetch(this.#url, { ...init, redirect: 'manual' })
    return new IncomingMessage(response, await response.bytes(), this)
  }

  #answer(message: IncomingMessage): void {
    clearTimeout(this.#timer)
    this.res = message.once('close', () => this.destroy())
    if (!this.emit('response', message)) message.resume()
  }
}

function optionsOfURL(given: string | URL): Options {
  const { protocol, hostname, port, pathname, search, username, password } = new URL(given)
  const auth = (username || password) && `${decodeURIComponent(username)}:${decodeURIComponent(password)}`
  return { protocol, hostname, port, path: pathname + search, auth }
}

/** Makes what node:http and node:https share. */
export function client(protocol: string): object {
  function request(...args: any[]): ClientRequest {
    const onResponse = typeof args.at(-1) === 'function' ? args.pop() : undefined
    const fromURL = typeof args[0] === 'string' || args[0] instanceof URL ? optionsOfURL(args.shift()) : {}
    const options = { ...fromURL, ...args[0] }
    return new ClientRequest({ ...options, protocol: options.protocol || protocol }, onResponse)
  }
  return {
    Agent,
    ClientRequest,
    IncomingMessage,
    request,
    get: (...args: unknown[]) => request(...args).end(),
    globalAgent: Reflect.construct(Agent, []),
    ...lacking(protocol.slice(0, -1), ['createServer', 'Server', 'ServerResponse', 'OutgoingMessage']),
  }
}
