/** As much of a ReadableStream as a body needs. `_disturbed` is how web-streams-polyfill notes a read. */
interface ByteStream {
  readonly locked: boolean
  _disturbed?: boolean
  getReader(): { read(): Promise<{ done: boolean; value?: unknown }> }
  tee?(): [ByteStream, ByteStream]
}

type Chunks = ByteStream | AsyncIterable<unknown>
type Content = string | Uint8Array | Chunks

function isWhole(content: Content): content is string | Uint8Array {
  return typeof content === 'string' || content instanceof Uint8Array
}

function isStream(value: any): value is ByteStream {
  return typeof value?.getReader === 'function'
}

async function collect(content: Content): Promise<Uint8Array> {
  if (isWhole(content)) return typeof content === 'string' ? host.encode(content) : content
  const pieces: Uint8Array[] = []
  if (isStream(content)) {
    for (let reader = content.getReader(), next; !(next = await reader.read()).done;) {
      if (!(next.value instanceof Uint8Array)) throw new TypeError("A body's stream must give Uint8Arrays")
      pieces.push(next.value)
    }
  } else {
    for await (const chunk of content) pieces.push(typeof chunk === 'string' ? host.encode(chunk) : bytesOf(chunk))
  }
  return joined(pieces)
}

function bodyText(content: string | Uint8Array): string {
  const text = typeof content === 'string' ? content : utf8Text(content)
  return text[0] === '\ufeff' ? text.slice(1) : text
}

/** The stream of a bundle that names no stream class, and so has none. It can be read, cancelled and passed on. */
class OneChunkStream {
  locked = false
  _disturbed = false
  #read: () => Promise<Uint8Array>

  constructor(read: () => Promise<Uint8Array>) {
    this.#read = read
  }

  getReader(options?: { mode?: string }) {
    if (options?.mode) throw unsupported('A BYOB reader in an export that does not name ReadableStream')
    if (this.locked) throw new TypeError('The stream is locked to a reader')
    this.locked = true
    const read = async () => {
      const wasRead = this._disturbed
      this._disturbed = true
      const value = wasRead ? undefined : await this.#read()
      return value?.length ? { done: false, value } : { done: true, value: undefined }
    }
    return { read, cancel: () => this.cancel(), releaseLock: () => void (this.locked = false) }
  }

  async cancel(): Promise<void> {
    this._disturbed = true
  }

  async *values() {
    const { value } = await this.getReader().read()
    if (value) yield value
  }

  [Symbol.asyncIterator]() {
    return this.values()
  }
}

/** Makes a stream of bytes that are got when it is first read, and are then the stream's own. */
function streamOf(read: () => Promise<Uint8Array>): ByteStream {
  const Stream = Reflect.get(globalThis, 'ReadableStream')
  if (!Stream) return new OneChunkStream(read)
  return new Stream({
    type: 'bytes',
    async pull(controller: any) {
      const bytes = await read()
      if (bytes.length) controller.enqueue(bytes)
      controller.close()
      controller.byobRequest?.respond(0)
    },
  })
}

/** Returns what a body is made from as content, with the type that it implies. */
function extract(init: any): [Content, string?] {
  if (typeof init === 'object') {
    if (isBufferSource(init)) return [bytesOf(init).slice()]
    if (init instanceof URLSearchParams) return [`${init}`, 'application/x-www-form-urlencoded;charset=UTF-8']
    if (isStream(init) && (init.locked || init._disturbed)) throw new TypeError('The stream has already been read')
    if (isStream(init) || init[Symbol.asyncIterator]) return [init]
    // Libraries bring classes of their own for these.
    const hasParts = /^(Blob|File|FormData)$/.test(init[Symbol.toStringTag]) || typeof init.pipe === 'function'
    if (hasParts) return part('blob').extractParts(init)
  }
  return [wellFormed(init), 'text/plain;charset=UTF-8']
}

/** Returns a body's content and uses it up. */
let takeContent: (body: Body) => Content | null
/** Returns a copy of a body's content, and leaves it to be read. */
let copyContent: (body: Body) => Content | null
let setContent: (body: Body, content: Content | null) => void
let setHeaders: (body: Body, valid: Pair[]) => void

/** What Request and Response share. Content stays whole until something asks for its stream. */
class Body {
  /** The pairs of a fetched Response become Headers only if they are asked for. */
  #headers: Headers | Pair[]
  #content: Content | null = null
  #used = false

  static {
    const unread = (body: Body) => {
      const content = body.#content
      if (body.bodyUsed || (isStream(content) && content.locked)) throw new TypeError('The body has already been read')
      return content
    }
    setContent = (body, content) => void (body.#content = content)
    setHeaders = (body, valid) => void (body.#headers = valid)
    takeContent = (body) => {
      const content = unread(body)
      body.#used = content !== null
      return content
    }
    copyContent = (body) => {
      const content = unread(body)
      if (content === null || isWhole(content)) return content?.slice() ?? null
      let bytes: Promise<Uint8Array>
      const branch = () => streamOf(async () => (await (bytes ??= collect(content))).slice())
      const [kept, copy] = (isStream(content) && content.tee?.()) || [branch(), branch()]
      body.#content = kept
      return copy
    }
  }

  constructor(init: unknown, headers?: object) {
    this.#headers = headers === undefined ? [] : new Headers(headers)
    if (init == null) return
    const [content, type] = extract(init)
    this.#content = content
    if (type && !this.#ownHeaders.has('content-type')) this.#ownHeaders.append('content-type', type)
  }

  get #ownHeaders(): Headers {
    return Array.isArray(this.#headers) ? (this.#headers = adoptPairs(new Headers(), this.#headers)) : this.#headers
  }

  get headers(): Headers {
    return this.#ownHeaders
  }

  get body(): ByteStream | null {
    const content = this.#content
    if (content === null || isStream(content)) return content
    const stream = (this.#content = streamOf(() => collect(content)))
    if (this.#used) stream.getReader()
    return stream
  }

  get bodyUsed(): boolean {
    return this.#used || (isStream(this.#content) && !!this.#content._disturbed)
  }

  // These do not call each other, because libraries replace them one by one.
  async #bytes(): Promise<Uint8Array> {
    return collect(takeContent(this) ?? '')
  }

  async text(): Promise<string> {
    const content = takeContent(this) ?? ''
    return bodyText(isWhole(content) ? content : await collect(content))
  }

  async json(): Promise<unknown> {
    const content = takeContent(this) ?? ''
    return parse(bodyText(isWhole(content) ? content : await collect(content)))
  }

  bytes(): Promise<Uint8Array> {
    return this.#bytes()
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.#bytes()).buffer
  }

  async blob(): Promise<unknown> {
    const type = this.#ownHeaders.get('content-type')?.replace(/\s*;\s*/g, ';')
    return new (part('blob').Blob)([await this.#bytes()], { type })
  }

  async formData(): Promise<unknown> {
    return part('blob').parseForm(await this.#bytes(), this.#ownHeaders.get('content-type') ?? '')
  }
}
