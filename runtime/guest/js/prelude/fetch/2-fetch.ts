/** The members of a request, with their defaults, that are kept and mean nothing outside a browser. */
const browserMembers = {
  cache: 'default', credentials: 'same-origin', destination: '', duplex: 'half', keepalive: false, mode: 'cors',
  referrer: 'about:client', referrerPolicy: '', integrity: '',
}

interface RequestInit extends Partial<typeof browserMembers> {
  method?: string
  headers?: object
  body?: unknown
  redirect?: string
  signal?: AbortSignal | null
}

type RequestMembers = typeof browserMembers & { url: string; method: string; redirect: string; signal?: AbortSignal }

const requestDefaults: RequestMembers = { ...browserMembers, url: '', method: 'GET', redirect: 'follow' }
const requestOptions = ['method', 'redirect', 'signal', ...Object.keys(browserMembers)] as (keyof RequestInit)[]

let membersOf: (request: Request) => RequestMembers

interface Request extends Readonly<Omit<RequestMembers, 'signal'>> {}

class Request extends Body {
  /** It inherits what was not given. */
  #members: RequestMembers

  static {
    membersOf = (request) => request.#members
    defineGetters(Request.prototype, Object.keys(requestDefaults), membersOf)
    defineProperty(Request.prototype, 'signal', { enumerable: true })
  }

  constructor(input: Request | URL | string, init?: RequestInit) {
    const from = input instanceof Request ? input : undefined
    const body = init?.body
    super(body, init?.headers ?? from?.headers)
    const members = (this.#members = Object.create(requestDefaults))
    if (from) Object.assign(members, from.#members)
    if (!from && !(members.url = host.hrefOf(wellFormed(input)))) throw new TypeError(`Invalid URL: ${input}`)
    for (let i = 0; init && i < requestOptions.length; i++) {
      const given = init[requestOptions[i]]
      if (given != null) members[requestOptions[i]] = given
    }
    members.method = `${members.method}`.toUpperCase()
    const inherited = body == null && from ? copyContent(from) : null
    if (inherited !== null) setContent(this, inherited)
    if ((body ?? inherited) !== null && (members.method === 'GET' || members.method === 'HEAD')) {
      throw new TypeError(`A ${members.method} request cannot have a body`)
    }
  }

  get signal(): AbortSignal {
    return (this.#members.signal ??= new AbortSignal())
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

type ResponseMembers = { status: number; statusText: string; url: string; redirected: boolean; type: string }

/** Makes a Response that the constructor would refuse or could not describe. */
let responseOf: (content: Content | null, validHeaders: Pair[], members: ResponseMembers) => Response

interface Response extends Readonly<ResponseMembers> {}

class Response extends Body {
  #members: ResponseMembers

  static {
    const names = ['status', 'statusText', 'url', 'redirected', 'type']
    defineGetters(Response.prototype, names, (response: Response) => response.#members)
    responseOf = (content, validHeaders, members) => {
      const response = new Response()
      setContent(response, content)
      setHeaders(response, validHeaders)
      response.#members = members
      return response
    }
  }

  constructor(content?: unknown, init?: ResponseInit) {
    super(content, init?.headers)
    const status = Math.trunc(init?.status ?? 200)
    if (!(status >= 200 && status <= 599)) throw new RangeError(`The status ${init?.status} is not from 200 to 599`)
    this.#members = { status, statusText: `${init?.statusText ?? ''}`, url: '', redirected: false, type: 'default' }
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300
  }

  clone(): Response {
    return responseOf(copyContent(this), sortedPairs(this.headers), this.#members)
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const text = stringify(value)
    if (text === undefined) throw new TypeError('The value cannot be written as JSON')
    const headers = new Headers(init?.headers)
    if (!headers.has('content-type')) headers.set('content-type', 'application/json')
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers })
  }

  static redirect(url: string | URL, status = 302): Response {
    return new Response(null, { status, headers: { location: new URL(url).href } })
  }

  static error(): Response {
    return responseOf(null, [], { status: 0, statusText: '', url: '', redirected: false, type: 'error' })
  }
}

function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work
  return new Promise((resolve, reject) => {
    work.then(resolve, reject)
    if (signal.aborted) reject(signal.reason)
    else signal.addEventListener('abort', () => reject(signal.reason))
  })
}

async function fetch(input: Request | URL | string, init?: RequestInit): Promise<Response> {
  const failure = new TypeError()
  const steps = enclosingSteps()
  const request = new Request(input, init)
  const { method, url, redirect, signal, integrity } = membersOf(request)
  if (signal?.aborted) throw signal.reason
  if (integrity) throw unsupported('The option "integrity" of fetch')
  if (url.startsWith('data:')) return part('blob').fetchData(url)
  const content = takeContent(request) ?? ''
  const sent = isWhole(content) ? content : await unlessAborted(collect(content), signal)
  // A recording finds its reply by these arguments, so their form must stay as it is.
  const reply = call(failure, 'fetch', { method, url, redirect, headers: sortedPairs(request.headers), steps }, sent)
  openFetches++
  try {
    const { meta, body } = await unlessAborted(reply, signal)
    const hasBody = method !== 'HEAD' && ![204, 205, 304].includes(meta.status)
    return responseOf(hasBody ? body : null, meta.headers ?? [], {
      status: meta.status, statusText: host.statusText(meta.status | 0), url: meta.url, redirected: !!meta.redirected,
      type: 'basic',
    })
  } finally {
    openFetches--
  }
}

function finishWithResponse(response: Response): void {
  const done = (content: string | Uint8Array) => {
    const body = typeof content === 'string' ? content : host.decode('utf-8', content, true)
    if (body === undefined) return fail('the body of a Response that is returned must be UTF-8 text', 'invalid_result')
    finish({ status: response.status, headers: Object.fromEntries(response.headers), body })
  }
  const content = takeContent(response) ?? ''
  if (isWhole(content)) done(content)
  else collect(content).then(done).catch(fail)
}

const fetchPart = { ...named({ Headers, Request, Response }), fetch, Body, finishWithResponse, responseOf, streamOf }
