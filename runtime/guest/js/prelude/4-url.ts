const urlPartNames = ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'] as const

type URLParts = Record<(typeof urlPartNames)[number], string>

function formEncode(text: string): string {
  const encoded = encodeURIComponent(text).replaceAll('%20', '+')
  if (!/[!'()~]/.test(encoded)) return encoded
  return encoded.replace(/[!'()~]/g, (match) => `%${match.charCodeAt(0).toString(16).toUpperCase()}`)
}

function formDecode(text: string): string {
  const spaced = text.replaceAll('+', ' ')
  try {
    return decodeURIComponent(spaced)
  } catch {
    // A form keeps a stray percent sign, and replaces what is not UTF-8.
    return spaced.replace(/(?:%[\da-f]{2})+/gi, (run) => utf8Text(Uint8Array.fromHex(run.replaceAll('%', ''))))
  }
}

function parseQuery(query: string): Pair[] {
  const fields = (query[0] === '?' ? query.slice(1) : query).split('&').filter(Boolean)
  return fields.map((field) => {
    const equals = `${field}=`.indexOf('=')
    return [formDecode(field.slice(0, equals)), formDecode(field.slice(equals + 1))]
  })
}

/** Gives a URL's searchParams their pairs, and what to call when they change. */
let bindSearchParams: (params: URLSearchParams, query: string, changed: () => void) => void

class URLSearchParams extends PairList {
  #pairs: Pair[]
  #changed?: () => void

  static {
    bindSearchParams = (params, query, changed) => {
      params.#pairs = parseQuery(query)
      params.#changed = changed
    }
  }

  constructor(init: string | object = '') {
    super()
    this.#pairs = typeof init === 'object' ? pairsOf(init ?? []) : parseQuery(wellFormed(init))
  }

  get size(): number {
    return this.#pairs.length
  }

  append(name: string, value: string): void {
    this.#pairs.push([wellFormed(name), wellFormed(value)])
    this.#changed?.()
  }

  set(name: string, value: string): void {
    this.#pairs = withOnly(this.#pairs, wellFormed(name), wellFormed(value))
    this.#changed?.()
  }

  delete(name: string, value?: string): void {
    this.#pairs = this.#pairs.filter((pair) => pair[0] !== `${name}` || (value !== undefined && pair[1] !== `${value}`))
    this.#changed?.()
  }

  sort(): void {
    this.#pairs.sort(byName)
    this.#changed?.()
  }

  get(name: string): string | null {
    return this.getAll(name)[0] ?? null
  }

  getAll(name: string): string[] {
    return this.#pairs.filter((pair) => pair[0] === `${name}`).map((pair) => pair[1])
  }

  has(name: string, value?: string): boolean {
    return this.getAll(name).some((found) => value === undefined || found === `${value}`)
  }

  *[listed](): IterableIterator<Pair> {
    for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]]
  }

  override toString(): string {
    return this.#pairs.map((pair) => `${formEncode(pair[0])}=${formEncode(pair[1])}`).join('&')
  }
}

interface URL extends URLParts {}

class URL {
  #parts: URLParts
  #searchParams?: URLSearchParams

  static {
    for (const part of urlPartNames) {
      defineProperty(URL.prototype, part, {
        enumerable: true,
        configurable: true,
        get(this: URL) {
          return this.#parts[part]
        },
        set(this: URL, value: unknown) {
          this.#edit(part, wellFormed(value))
          if (this.#searchParams && (part === 'href' || part === 'search')) this.#bind(this.#searchParams)
        },
      })
    }
  }

  constructor(input: string | URL, base?: string | URL) {
    const parts = host.parseURL(wellFormed(input), base === undefined ? base : wellFormed(base))
    if (!parts) throw new TypeError(`Invalid URL: ${input}`)
    this.#parts = parts
  }

  static parse(input: string | URL, base?: string | URL): URL | null {
    try {
      return new URL(input, base)
    } catch {
      return null
    }
  }

  static canParse(input: string | URL, base?: string | URL): boolean {
    return URL.parse(input, base) !== null
  }

  get origin(): string {
    if (this.protocol === 'blob:' && /^https?:/.test(this.pathname)) return URL.parse(this.pathname)?.origin ?? 'null'
    return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : 'null'
  }

  get searchParams(): URLSearchParams {
    if (!this.#searchParams) this.#bind((this.#searchParams = new URLSearchParams()))
    return this.#searchParams
  }

  #bind(params: URLSearchParams): void {
    bindSearchParams(params, this.search, () => this.#edit('search', `${params}`))
  }

  #edit(part: string, value: string): void {
    this.#parts = part === 'href' ? new URL(value).#parts : (host.editURL(this.href, part, value) ?? this.#parts)
  }

  toString(): string {
    return this.href
  }

  toJSON(): string {
    return this.href
  }
}
