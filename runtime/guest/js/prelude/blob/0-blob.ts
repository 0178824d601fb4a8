interface BlobOptions {
  type?: string
  endings?: string
  lastModified?: number
}

let blobBytes: (blob: Blob) => Uint8Array

function blobType(type: unknown = ''): string {
  const text = `${type}`
  return /[^ -~]/.test(text) ? '' : text.toLowerCase()
}

/** Rounds as Web IDL's [Clamp] does: a half goes to the even side. */
function clamped(value: number | undefined): number | undefined {
  if (value === undefined) return value
  const rounded = Math.round(+value)
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded
}

class Blob {
  #bytes: Uint8Array
  #type: string

  static {
    blobBytes = (blob) => blob.#bytes
  }

  constructor(pieces: Iterable<unknown> = [], options: BlobOptions | null = null) {
    if (Object(pieces) !== pieces) throw new TypeError('A Blob is made from a list of parts')
    const read = Array.from({ [Symbol.iterator]: () => pieces[Symbol.iterator]() }, (piece: any) => {
      if (piece instanceof Blob) return piece.#bytes
      if (/^(Blob|File)$/.test(piece?.[Symbol.toStringTag])) throw unsupported("A part that is a library's own Blob")
      return isBufferSource(piece) ? piece : wellFormed(piece)
    })
    if (options !== null && Object(options) !== options) throw new TypeError("A Blob's options must be an object")
    const { endings = 'transparent' } = options ?? {}
    const isNative = { native: true, transparent: false }[`${endings}`]
    if (typeof isNative !== 'boolean') throw new TypeError('endings must be "transparent" or "native"')
    const encode = (text: string) => host.encode(isNative ? text.replace(/\r\n?/g, '\n') : text)
    this.#bytes = joined(read.map((piece) => (typeof piece === 'string' ? encode(piece) : bytesOf(piece))))
    this.#type = blobType(options?.type)
  }

  get size(): number {
    return this.#bytes.length
  }

  get type(): string {
    return this.#type
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(clamped(start), clamped(end))], { type })
  }

  async text(): Promise<string> {
    return utf8Text(this.#bytes).replace(/^\ufeff/, '')
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice()
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer
  }

  stream(): ByteStream {
    return part('fetch').streamOf(async () => this.#bytes.slice())
  }
}

class File extends Blob {
  #name: string
  #lastModified: number

  constructor(pieces: Iterable<unknown>, name: string, options?: BlobOptions) {
    if (arguments.length < 2) throw new TypeError('A File needs its parts and a name')
    super(pieces, options)
    this.#name = wellFormed(name)
    const { lastModified = Date.now() } = options ?? {}
    this.#lastModified = Math.trunc(+lastModified) || 0
  }

  get name(): string {
    return this.#name
  }

  get lastModified(): number {
    return this.#lastModified
  }
}

/** Answers a fetch of a data: URL. */
function fetchData(url: string): Response {
  const [, type, base64, text] = /^data:([^,]*?)(; *base64)?,([^#]*)/is.exec(url) ?? []
  if (text === undefined) throw new TypeError('A data: URL needs a comma')
  // The URL has been parsed, so it is all ASCII, and each escape is one byte.
  const binary = text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)))
  const bytes = base64 ? Uint8Array.fromBase64(binary) : Uint8Array.from(binary, (byte) => byte.charCodeAt(0))
  const headers = { 'content-type': type.includes('/') ? type : 'text/plain;charset=US-ASCII' }
  const members = { status: 200, statusText: 'OK', url, redirected: false, type: 'basic' }
  return part('fetch').responseOf(bytes, [...new (part('fetch').Headers)(headers)], members)
}
