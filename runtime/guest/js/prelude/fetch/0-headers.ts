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
    if (Object(init) !== init) throw new TypeError('Headers are made from an object or a list of pairs')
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

  *[listed](): IterableIterator<Pair> {
    for (const name of new Set(this.#pairs.map((pair) => pair[0]).sort())) {
      for (const value of name === 'set-cookie' ? this.#all(name) : [this.get(name)!]) yield [name, value]
    }
  }
}
