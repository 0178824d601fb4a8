/** Gives Headers pairs that are known to be valid, with their names in lower case. */
let adoptPairs: (headers: Headers, pairs: Pair[]) => Headers
/** Returns what iterating over Headers gives, whatever a library has made of their methods. */
let sortedPairs: (headers: Headers) => Pair[]

// These methods are in the way of every fetch, so they use loops and not callbacks or generators.
class Headers extends PairList {
  /** A pair is never changed, so several Headers may share it. */
  #pairs: Pair[] = []

  static {
    adoptPairs = (headers, pairs) => ((headers.#pairs = pairs), headers)
    sortedPairs = (headers) => {
      const combined: Pair[] = []
      let last: Pair | undefined
      for (const pair of headers.#pairs.toSorted(byName)) {
        if (last?.[0] === pair[0] && pair[0] !== 'set-cookie') last[1] += `, ${pair[1]}`
        else combined.push((last = [pair[0], pair[1]]))
      }
      return combined
    }
  }

  constructor(init?: object) {
    super()
    if (init === undefined) return
    if (Object(init) !== init) throw new TypeError('Headers are made from an object or a list of pairs')
    if (#pairs in init && init[Symbol.iterator] === iteratePairs) this.#pairs = sortedPairs(init)
    else for (const pair of pairsOf(init)) this.append(pair[0], pair[1])
  }

  append(name: string, value: string): void {
    this.#pairs.push([host.headerName(`${name}`), host.headerValue(wellFormed(value))])
  }

  set(name: string, value: string): void {
    const pair: Pair = [host.headerName(`${name}`), host.headerValue(wellFormed(value))]
    this.#remove(pair[0])
    this.#pairs.push(pair)
  }

  delete(name: string): void {
    this.#remove(host.headerName(`${name}`))
  }

  get(name: string): string | null {
    return this.#find(host.headerName(`${name}`))
  }

  has(name: string): boolean {
    return this.get(name) !== null
  }

  getSetCookie(): string[] {
    return this.#pairs.filter((pair) => pair[0] === 'set-cookie').map((pair) => pair[1])
  }

  #find(name: string): string | null {
    let found: string | null = null
    for (let pairs = this.#pairs, i = 0; i < pairs.length; i++) {
      if (pairs[i][0] === name) found = found === null ? pairs[i][1] : `${found}, ${pairs[i][1]}`
    }
    return found
  }

  #remove(name: string): void {
    if (this.#find(name) !== null) this.#pairs = this.#pairs.filter((pair) => pair[0] !== name)
  }

  [listed](): IterableIterator<Pair> {
    return sortedPairs(this).values()
  }
}

const iteratePairs = Headers.prototype[Symbol.iterator]
