function headerName(name: string): string {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new TypeError(`"${name}" is not a valid header name`)
  return `${name}`.toLowerCase()
}

function headerValue(value: string): string {
  const trimmed = wellFormed(value).replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, '')
  if (/[\0\r\n]/.test(trimmed)) throw new TypeError('A header value cannot hold a line break or NUL')
  return trimmed
}

class Headers extends PairList {
  #pairs: Pair[] = []

  constructor(init: object = []) {
    super()
    for (const [name, value] of pairsOf(init)) this.append(name, value)
  }

  append(name: string, value: string): void {
    this.#pairs.push([headerName(name), headerValue(value)])
  }

  set(name: string, value: string): void {
    this.#pairs = withOnly(this.#pairs, headerName(name), headerValue(value))
  }

  delete(name: string): void {
    const lower = headerName(name)
    this.#pairs = this.#pairs.filter((pair) => pair[0] !== lower)
  }

  get(name: string): string | null {
    const values = this.#all(headerName(name))
    return values.length ? values.join(', ') : null
  }

  has(name: string): boolean {
    return this.get(name) !== null
  }

  getSetCookie(): string[] {
    return this.#all('set-cookie')
  }

  #all(name: string): string[] {
    return this.#pairs.filter((pair) => pair[0] === name).map((pair) => pair[1])
  }

  *entries(): IterableIterator<Pair> {
    for (const name of new Set(this.#pairs.map((pair) => pair[0]).sort())) {
      for (const value of name === 'set-cookie' ? this.#all(name) : [this.get(name)!]) yield [name, value]
    }
  }
}

type Content = string | Uint8Array | null

/** Returns a body's content without using it up. */
let contentOf: (body: Body) => Content

/** What Request and Response share. A body is held whole: there are no streams. */
class Body {
  readonly headers: Headers
  #content: Content = null
  #used = false

  static {
    contentOf = (body) => {
      if (body.#used) throw new TypeError('The body has already been read')
      return body.#content
    }
  }

  constructor(content: unknown, headers?: object) {
    this.headers = new Headers(headers)
    if (isBufferSource(content)) {
      this.#content = bytesOf(content).slice()
    } else if (content != null) {
      this.#content = wellFormed(content)
      const type = content instanceof URLSearchParams ? 'application/x-www-form-urlencoded' : 'text/plain'
      if (!this.headers.has('content-type')) this.headers.set('content-type', `${type};charset=UTF-8`)
    }
  }

  get bodyUsed(): boolean {
    return this.#used
  }

  #take(): string | Uint8Array {
    const content = contentOf(this)
    this.#used = content !== null
    return content ?? ''
  }

  async text(): Promise<string> {
    const content = this.#take()
    const text = typeof content === 'string' ? content : utf8Text(content)
    return text[0] === '\ufeff' ? text.slice(1) : text
  }

  async json(): Promise<unknown> {
    return parse(await this.text())
  }

  async bytes(): Promise<Uint8Array> {
    const content = this.#take()
    return typeof content === 'string' ? host.encode(content) : content
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer
  }
}

interface RequestInit {
  method?: string
  headers?: object
  body?: unknown
  redirect?: string
  signal?: AbortSignal | null
}

class Request extends Body {
  readonly url: string
  readonly method: string
  readonly redirect: string
  readonly signal: AbortSignal

  constructor(input: Request | URL | string, init?: RequestInit) {
    const from = input instanceof Request ? input : undefined
    super(init?.body ?? (from && contentOf(from)), init?.headers ?? from?.headers)
    this.url = from?.url ?? new URL(`${input}`).href
    this.method = `${init?.method ?? from?.method ?? 'GET'}`.toUpperCase()
    this.redirect = init?.redirect ?? from?.redirect ?? 'follow'
    this.signal = init?.signal ?? from?.signal ?? new AbortSignal()
    if (contentOf(this) !== null && (this.method === 'GET' || this.method === 'HEAD')) {
      throw new TypeError(`A ${this.method} request cannot have a body`)
    }
  }

  clone(): Request {
    return new Request(this)
  }
}

interface ResponseInit {
  status?: number
  statusText?: string
  headers?: object
}

class Response extends Body {
  readonly status: number
  readonly statusText: string
  readonly url: string = ''
  readonly redirected: boolean = false

  constructor(content?: unknown, init?: ResponseInit) {
    super(content, init?.headers)
    this.status = Number(init?.status ?? 200)
    this.statusText = init?.statusText ?? ''
    if (!(this.status >= 200 && this.status <= 599)) throw new RangeError(`The status ${this.status} is not from 200 to 599`)
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300
  }

  clone(): Response {
    const { status, url, redirected } = this
    return Object.assign(new Response(contentOf(this), { headers: this.headers, statusText: this.statusText }), { status, url, redirected })
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const headers = new Headers(init?.headers)
    if (!headers.has('content-type')) headers.set('content-type', 'application/json')
    return new Response(stringify(value), { ...init, headers })
  }

  static redirect(url: string | URL, status = 302): Response {
    return new Response(null, { status, headers: { location: new URL(url).href } })
  }
}

async function fetch(input: Request | URL | string, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init)
  const { method, url, redirect, signal } = request
  signal.throwIfAborted()
  const reply = call(new TypeError(), 'fetch', { method, url, redirect, headers: [...request.headers] }, contentOf(request) ?? '')
  const { meta, body } = await new Promise<Reply>((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason))
    reply.then(resolve, reject)
  })
  const response = new Response(body, { headers: meta.headers ?? [], statusText: host.statusText(meta.status | 0) })
  // The server spells its escapes in its own way.
  const redirected = formDecode(meta.url) !== formDecode(url.split('#')[0])
  // A server may answer with a status that the constructor refuses.
  return Object.assign(response, { status: meta.status, url: meta.url, redirected })
}
