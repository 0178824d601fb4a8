// The library converts text a byte at a time, and lacks base64url. Here the engine does the converting.
import library from 'node_modules/buffer/index.js'
import { lacking, setGlobals } from './shared'

const { Buffer } = library
const slow = { from: Buffer.from, byteLength: Buffer.byteLength, isEncoding: Buffer.isEncoding }
const { indexOf, toString, write } = Buffer.prototype

const encoder = new TextEncoder()
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

/** Node skips what is not base64, takes both alphabets, and stops at padding. */
function fromBase64(text: string): Uint8Array {
  try {
    return Uint8Array.fromBase64(text)
  } catch {
    const name = /^\{\{secret:([\w.-]+)\}\}$/.exec(text)?.[1]
    if (name)
      throw new TypeError(`${text} is a placeholder that only fetch fills: run \`hookwell secret expose ${name} PKG\``)
    const digits = text
      .split('=', 1)[0]
      .replaceAll('-', '+')
      .replaceAll('_', '/')
      .replace(/[^A-Za-z0-9+/]+/g, '')
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits)
  }
}

/** Node stops at the first pair that is not hex. */
function fromHex(text: string): Uint8Array {
  const found = text.search(/[^\da-fA-F]/)
  const end = found < 0 ? text.length : found
  return Uint8Array.fromHex(text.slice(0, end - (end % 2)))
}

/** Node keeps the lower byte of each character. */
function fromLatin1(text: string): Uint8Array {
  return Uint8Array.fromBase64(btoa(text.replace(/[^\0-\xff]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) & 0xff))))
}

interface Codec {
  read(text: string): Uint8Array
  show(bytes: Uint8Array): string
}

const utf8: Codec = { read: (text) => encoder.encode(text), show: (bytes) => decoder.decode(bytes) }
const latin1: Codec = { read: fromLatin1, show: (bytes) => atob(bytes.toBase64()) }
const withoutTopBit = (high: string) => String.fromCharCode(high.charCodeAt(0) & 0x7f)
const codecs = new Map<string, Codec>([
  ['utf8', utf8],
  ['utf-8', utf8],
  ['latin1', latin1],
  ['binary', latin1],
  ['ascii', { read: fromLatin1, show: (bytes) => latin1.show(bytes).replace(/[\x80-\xff]/g, withoutTopBit) }],
  ['hex', { read: fromHex, show: (bytes) => bytes.toHex() }],
  ['base64', { read: fromBase64, show: (bytes) => bytes.toBase64() }],
  ['base64url', { read: fromBase64, show: (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) }],
])

const codecFor = (encoding: unknown) => codecs.get((typeof encoding === 'string' && encoding.toLowerCase()) || 'utf8')

Buffer.from = function from(value: unknown, encoding?: unknown, length?: number) {
  const bytes =
    typeof value === 'string' ? codecFor(encoding)?.read(value) : value instanceof Uint8Array && new Uint8Array(value)
  return bytes ? Object.setPrototypeOf(bytes, Buffer.prototype) : slow.from(value, encoding, length)
}

Buffer.byteLength = function byteLength(value: unknown, encoding?: unknown): number {
  const codec = typeof value === 'string' && codecFor(encoding)
  return codec ? codec.read(value).length : slow.byteLength(value, encoding)
}

Buffer.isEncoding = (encoding: unknown) => /^base64url$/i.test(`${encoding}`) || slow.isEncoding(encoding)

Buffer.prototype.toString = Buffer.prototype.toLocaleString = function (encoding?: unknown, start = 0, end = Infinity) {
  const codec = codecFor(encoding)
  return codec
    ? codec.show(this.subarray(Math.max(start, 0), Math.max(end, 0)))
    : toString.call(this, encoding, start, end)
}

// The library's base64 takes the other alphabet too.
Buffer.prototype.write = function (text: string, ...rest: unknown[]): number {
  return write.call(this, text, ...rest.map((argument) => (argument === 'base64url' ? 'base64' : argument)))
}

// The library compares at every position. Here the engine finds those that have the first byte. `includes` calls this.
Buffer.prototype.indexOf = function (value: unknown, offset?: number | string, encoding?: string): number {
  if (typeof offset === 'string') return this.indexOf(value, 0, offset)
  const sought = typeof value === 'string' ? codecFor(encoding)?.read(value) : value
  if (!(sought instanceof Uint8Array)) return indexOf.call(this, value, offset, encoding)
  const from = this.length - this.subarray(offset).length
  if (!sought.length) return from
  for (let at = from; (at = Uint8Array.prototype.indexOf.call(this, sought[0], at)) >= 0; at++) {
    let same = 1
    while (same < sought.length && this[at + same] === sought[same]) same++
    if (same === sought.length) return at
  }
  return -1
}

function isUtf8(bytes: Uint8Array): boolean {
  try {
    new TextDecoder('utf-8', { fatal: true }).decode(bytes)
    return true
  } catch {
    return false
  }
}

setGlobals({ Buffer })

export default {
  ...library,
  ...lacking('buffer', ['transcode', 'resolveObjectURL']),
  atob,
  btoa,
  isUtf8,
  isAscii: (bytes: Uint8Array) => new Uint8Array(bytes).every((byte) => byte < 0x80),
  constants: { MAX_LENGTH: library.kMaxLength, MAX_STRING_LENGTH: 2 ** 30 - 1 },
  get Blob() {
    return globalThis.Blob
  },
  get File() {
    return globalThis.File
  },
}
