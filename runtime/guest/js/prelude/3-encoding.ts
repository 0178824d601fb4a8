function utf8Text(bytes: Uint8Array): string {
  return host.decode('utf-8', bytes, false)!
}

class TextEncoder {
  get encoding() {
    return 'utf-8'
  }

  encode(text = ''): Uint8Array {
    return host.encode(wellFormed(text))
  }

  encodeInto(text: string, target: Uint8Array) {
    const room = this.encode(text).subarray(0, target.length)
    const fitting = room.subarray(0, host.wholeCharacters('utf-8', room))
    target.set(fitting)
    return { read: utf8Text(fitting).length, written: fitting.length }
  }
}

class TextDecoder {
  readonly encoding: string
  readonly fatal: boolean
  readonly ignoreBOM: boolean
  /** The start of a character that the last chunk cut short. */
  #held: Uint8Array = new Uint8Array()
  #started = false

  constructor(label = 'utf-8', options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const encoding = host.encodingName(`${label}`)
    if (!encoding) throw new RangeError(`The encoding "${label}" is not supported`)
    this.encoding = encoding
    this.fatal = !!options?.fatal
    this.ignoreBOM = !!options?.ignoreBOM
  }

  decode(input?: BufferSource, options?: { stream?: boolean }): string {
    let bytes = input === undefined ? new Uint8Array() : bytesOf(input)
    if (this.#held.length) {
      const joined = new Uint8Array(this.#held.length + bytes.length)
      joined.set(this.#held)
      joined.set(bytes, this.#held.length)
      bytes = joined
    }
    const end = options?.stream ? host.wholeCharacters(this.encoding, bytes) : bytes.length
    this.#held = bytes.slice(end)
    const text = host.decode(this.encoding, bytes.subarray(0, end), this.fatal)
    if (text === undefined) throw new TypeError(`The data is not valid ${this.encoding}`)
    const dropsBOM = !this.#started && !this.ignoreBOM && text[0] === '\ufeff'
    this.#started = !!options?.stream && (this.#started || text !== '')
    return dropsBOM ? text.slice(1) : text
  }
}

function structuredClone<T>(value: T): T {
  return clone(value, new Map())
}

function clone(value: any, copies: Map<object, object>): any {
  if (typeof value === 'function' || typeof value === 'symbol') throw cannotClone(typeof value)
  if (typeof value !== 'object' || value === null) return value
  if (copies.has(value)) return copies.get(value)
  const copy = shell(value, copies)
  copies.set(value, copy)
  if (copy instanceof Map) for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies))
  else if (copy instanceof Set) for (const item of value) copy.add(clone(item, copies))
  else if (copy instanceof Error) for (const key of ['stack', 'cause']) key in value && define(copy, key, clone(value[key], copies), false)
  else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
    for (const key of Object.keys(value)) define(copy, key, clone(value[key], copies))
  }
  return copy
}

/** Returns a copy of an object without its members. */
function shell(value: any, copies: Map<object, object>): object {
  if (Array.isArray(value)) return new Array(value.length)
  if (value instanceof Map) return new Map()
  if (value instanceof Set) return new Set()
  if (value instanceof Date) return new Date(+value)
  if (value instanceof RegExp) return new RegExp(value)
  if (value instanceof ArrayBuffer) return value.slice(0)
  if (ArrayBuffer.isView(value)) {
    const View = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag))
    return new View(clone(value.buffer, copies), value.byteOffset, Reflect.get(value, 'length') ?? value.byteLength)
  }
  if (value instanceof DOMException) return new DOMException(value.message, value.name)
  if (value instanceof Error) {
    const kinds = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError]
    return new (kinds.find((kind) => kind.name === value.name) ?? Error)(value.message)
  }
  if ([Boolean, Number, String, BigInt].some((box) => value instanceof box)) return Object(value.valueOf())
  const opaque = [Promise, WeakMap, WeakSet, WeakRef, URL, PairList, Body, EventTarget].find((kind) => value instanceof kind)
  if (opaque) throw cannotClone(value.constructor.name)
  return {}
}

function cannotClone(kind: string): DOMException {
  return new DOMException(`A ${kind} cannot be cloned`, 'DataCloneError')
}
