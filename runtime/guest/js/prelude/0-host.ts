// The files of this folder are joined in the order of their names, inside one function whose parameter is
// `host`. They share that scope, and an export sees only what 8-main.ts puts on globalThis. Each subfolder
// is a part, which is evaluated inside that scope when it is first needed: see `part`.

/** The functions that Go provides; see natives.go. A number must be an int32 inside QuickJS, as `n | 0` is. */
declare const host: {
  log(text: string): void
  inspectPlain(value: object, maxDepth: number, maxItems: number): string | undefined
  finish(result: string): void
  fail(failure: string, detail: string): void
  body(): string
  bodyBase64(): string
  json(): unknown
  packageId(): string
  call(op: string, args: string, body: string | Uint8Array): number
  statusText(status: number): string
  seed(): Uint8Array
  random(length: number): Uint8Array
  part(name: string): string
  environ(): string
  compress(format: string, data: Uint8Array, level: number): Uint8Array
  decompress(format: string, data: Uint8Array): Uint8Array
  crc32(data: Uint8Array, start: number): number
  // A key of `jwk` is a JWK as JSON, and a `scheme` is the JSON of a crypt.Scheme.
  refusePlaceholder(key: Uint8Array | string): void
  digest(hash: string, data: Uint8Array): Uint8Array
  hmac(hash: string, key: Uint8Array, data: Uint8Array): Uint8Array
  hkdf(hash: string, secret: Uint8Array, salt: Uint8Array, info: Uint8Array, length: number): Uint8Array
  pbkdf2(hash: string, password: Uint8Array, salt: Uint8Array, iterations: number, length: number): Uint8Array
  scrypt(password: Uint8Array, salt: Uint8Array, n: number, r: number, p: number, length: number): Uint8Array
  aes(
    mode: string,
    decrypt: boolean,
    key: Uint8Array,
    data: Uint8Array,
    iv?: Uint8Array,
    bits?: number,
    more?: Uint8Array,
  ): Uint8Array
  oaep(hash: string, jwk: string, decrypt: boolean, label: Uint8Array | undefined, data: Uint8Array): Uint8Array
  checkKey(jwk: string): Jwk
  importKey(format: string, data: Uint8Array): Jwk
  exportKey(format: string, jwk: string): Uint8Array
  generateKey(curve: string): Jwk
  generateRSA(bits: number, exponent: number): Jwk
  agree(privateJwk: string, publicJwk: string): Uint8Array
  sign(scheme: string, jwk: string, data: Uint8Array): Uint8Array
  verify(scheme: string, jwk: string, data: Uint8Array, signature: Uint8Array): boolean
  localeFact(locale: string, key: string, member: string): unknown
  zoneOffset(zone: string, unixMs: string): number
  collate(locale: string, a: string, b: string): number
  changeCase(locale: string, text: string, toUpper: boolean): string
  likelyLocale(locale: string): string
  graphemes(text: string): string[]
  encode(text: string): Uint8Array
  encodingName(label: string): string | undefined
  decode(encoding: string, bytes: Uint8Array, fatal: boolean): string | undefined
  wholeCharacters(encoding: string, bytes: Uint8Array): number
  parseURL(input: string, base?: string): URLParts | null
  hrefOf(input: string): string | undefined
  headerName(name: string): string
  headerValue(value: string): string
  textsWith(mark: string): string[]
  editURL(href: string, part: string, value: string): URLParts | null
  evaluate(code: string, isModule: boolean): Promise<{ value: unknown }>
}

// QuickJS has these built in.
declare class DOMException extends Error {
  constructor(message?: string, name?: string)
}

declare function queueMicrotask(job: () => void): void

type BufferSource = ArrayBuffer | ArrayBufferView

interface Parts {
  atomics: typeof atomicsPart
  blob: typeof blobPart
  clone: typeof clonePart
  fetch: typeof fetchPart
  intl: typeof intlPart
  messaging: typeof messagingPart
  nodeCrypto: typeof nodeCryptoPart
  process: typeof processPart
  subtle: typeof subtlePart
  transforms: typeof transformsPart
  zlib: typeof zlibPart
}

const loadedParts: Partial<Parts> = {}

/** Returns what a part exports. The eval is a direct one, so the part sees this scope, but not another part's. */
function part<Name extends keyof Parts>(partName: Name): Parts[Name] {
  return (loadedParts[partName] ??= eval(host.part(partName)))
}

// Kept from the start, because an export may replace them.
const { parse, stringify } = JSON
const { defineProperty } = Object
const clock = (globalThis as unknown as { performance: { now(): number } }).performance
const now = clock.now.bind(clock)

function define(target: object, name: PropertyKey, value: unknown, enumerable = true): void {
  defineProperty(target, name, { value, enumerable, writable: true, configurable: true })
}

/** Gives classes the names that Object.prototype.toString shows, which libraries go by. */
function named<Classes extends Record<string, { prototype: object }>>(classes: Classes): Classes {
  for (const name in classes) {
    defineProperty(classes[name].prototype, Symbol.toStringTag, { value: name, configurable: true })
  }
  return classes
}

/** Makes members readable as the standard does: with getters, which spreading and JSON do not see. */
function defineGetters<T>(prototype: object, names: string[], membersOf: (owner: T) => object): void {
  for (const name of names) {
    function get(this: T) {
      return Reflect.get(membersOf(this), name)
    }
    defineProperty(prototype, name, { get, enumerable: true, configurable: true })
  }
}

function unsupported(what: string): Error {
  return new DOMException(`${what} is not supported in Hookwell`, 'NotSupportedError')
}

function wellFormed(value: unknown): string {
  return `${value}`.toWellFormed()
}

function isBufferSource(value: unknown): value is BufferSource {
  return value instanceof ArrayBuffer || ArrayBuffer.isView(value) || value instanceof SharedArrayBuffer
}

/** Views the bytes of a buffer without copying them. */
function bytesOf(source: unknown): Uint8Array {
  if (isBufferSource(source)) {
    const view = ArrayBuffer.isView(source) ? source : { buffer: source, byteOffset: 0, byteLength: source.byteLength }
    if ((view.buffer as ArrayBuffer).detached) return new Uint8Array()
    return new Uint8Array(view.buffer, view.byteOffset, view.byteLength)
  }
  throw new TypeError('Expected an ArrayBuffer or a typed array: encode text with new TextEncoder().encode(text)')
}

function joined(pieces: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0))
  pieces.reduce((at, piece) => (whole.set(piece, at), at + piece.length), 0)
  return whole
}

type Pair = [string, string]

/** Reads what Headers and URLSearchParams are built from: a list of pairs, or an object. */
function pairsOf(init: object): Pair[] {
  const pairs: Pair[] = []
  for (const entry of Symbol.iterator in init ? (init as Iterable<Iterable<unknown>>) : Object.entries(init)) {
    const row = Array.isArray(entry) ? entry : [...entry]
    if (row.length !== 2) throw new TypeError('Each entry must be a [name, value] pair')
    pairs.push([wellFormed(row[0]), wellFormed(row[1])])
  }
  return pairs
}

/** Puts a value in the place of the first pair of that name, and drops the others. */
function withOnly<T>(pairs: [string, T][], name: string, value: T): [string, T][] {
  const first = pairs.findIndex((pair) => pair[0] === name)
  const others = pairs.filter((pair) => pair[0] !== name)
  others.splice(first < 0 ? others.length : first, 0, [name, value])
  return others
}

function byName(a: Pair, b: Pair): number {
  return a[0] < b[0] ? -1 : a[0] > b[0] ? 1 : 0
}

const listed = Symbol()

/** The iteration that Headers, URLSearchParams and FormData share. A subclass may replace any of it. */
abstract class PairList {
  abstract [listed](): IterableIterator<Pair>

  entries() {
    return this[listed]()
  }

  *keys() {
    for (const [name] of this[listed]()) yield name
  }

  *values() {
    for (const [, value] of this[listed]()) yield value
  }

  forEach(visit: (value: string, name: string, list: this) => void, thisArg?: unknown): void {
    for (const [name, value] of this[listed]()) visit.call(thisArg, value, name, this)
  }

  [Symbol.iterator]() {
    return this[listed]()
  }
}
