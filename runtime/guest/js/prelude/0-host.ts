// The files of this folder are joined in the order of their names, inside one function whose parameter is
// `host`. They share that scope, and an export sees only what 9-main.ts puts on globalThis.

/** The functions that Go provides; see natives.go. A number must be an int32 inside QuickJS, as `n | 0` is. */
declare const host: {
  log(text: string): void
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
  digest(hash: string, data: Uint8Array): Uint8Array
  hmac(hash: string, key: Uint8Array, data: Uint8Array): Uint8Array
  encode(text: string): Uint8Array
  encodingName(label: string): string | undefined
  decode(encoding: string, bytes: Uint8Array, fatal: boolean): string | undefined
  wholeCharacters(encoding: string, bytes: Uint8Array): number
  parseURL(input: string, base?: string): URLParts | null
  editURL(href: string, part: string, value: string): URLParts | null
  evaluate(code: string, isModule: boolean): Promise<{ value: unknown }>
}

// QuickJS has these built in.
declare class DOMException extends Error {
  constructor(message?: string, name?: string)
}

type BufferSource = ArrayBuffer | ArrayBufferView

// Kept from the start, because an export may replace them.
const { parse, stringify } = JSON
const { defineProperty } = Object
const clock = (globalThis as unknown as { performance: { now(): number } }).performance
const now = clock.now.bind(clock)

function define(target: object, name: PropertyKey, value: unknown, enumerable = true): void {
  defineProperty(target, name, { value, enumerable, writable: true, configurable: true })
}

function wellFormed(value: unknown): string {
  return `${value}`.toWellFormed()
}

function isBufferSource(value: unknown): value is BufferSource {
  return value instanceof ArrayBuffer || ArrayBuffer.isView(value)
}

/** Views the bytes of a buffer without copying them. */
function bytesOf(source: unknown): Uint8Array {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
  if (source instanceof ArrayBuffer) return new Uint8Array(source)
  throw new TypeError('Expected an ArrayBuffer or a typed array: encode text with new TextEncoder().encode(text)')
}

type Pair = [string, string]

/** Reads what Headers and URLSearchParams are built from: a list of pairs, or an object. */
function pairsOf(init: object): Pair[] {
  const rows = Symbol.iterator in init ? Array.from(init as Iterable<Iterable<unknown>>, (row) => [...row]) : Object.entries(init)
  return rows.map((row) => {
    if (row.length !== 2) throw new TypeError('Each entry must be a [name, value] pair')
    return [wellFormed(row[0]), wellFormed(row[1])]
  })
}

/** Puts a value in the place of the first pair of that name, and drops the others. */
function withOnly(pairs: Pair[], name: string, value: string): Pair[] {
  const first = pairs.findIndex((pair) => pair[0] === name)
  const others = pairs.filter((pair) => pair[0] !== name)
  others.splice(first < 0 ? others.length : first, 0, [name, value])
  return others
}

function byName(a: Pair, b: Pair): number {
  return a[0] < b[0] ? -1 : a[0] > b[0] ? 1 : 0
}

/** The iteration that Headers and URLSearchParams share. */
abstract class PairList {
  abstract entries(): IterableIterator<Pair>

  *keys() {
    for (const [name] of this) yield name
  }

  *values() {
    for (const [, value] of this) yield value
  }

  forEach(visit: (value: string, name: string, list: this) => void, thisArg?: unknown): void {
    for (const [name, value] of this) visit.call(thisArg, value, name, this)
  }

  [Symbol.iterator]() {
    return this.entries()
  }
}
