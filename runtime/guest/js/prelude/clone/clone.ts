function structuredClone<T>(value: T, options?: { transfer?: Iterable<unknown> }): T {
  const moved = [...(options?.transfer ?? [])]
  if (!moved.every((item) => item instanceof ArrayBuffer)) throw unsupported('Transferring anything but an ArrayBuffer')
  const copy = clone(value, new Map())
  for (const buffer of moved) buffer.transfer(0)
  return copy
}

function clone(value: any, copies: Map<object, object>): any {
  if (typeof value === 'function' || typeof value === 'symbol') throw cannotClone(typeof value)
  if (typeof value !== 'object' || value === null) return value
  if (copies.has(value)) return copies.get(value)
  const isPlain = Object.getPrototypeOf(value) === Object.prototype && !Array.isArray(value) && !(Symbol.toStringTag in value)
  const copy = isPlain ? {} : shell(value, copies)
  copies.set(value, copy)
  if (isPlain || Array.isArray(copy)) return cloneMembers(value, copy, copies)
  if (copy instanceof Map) for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies))
  else if (copy instanceof Set) for (const item of value) copy.add(clone(item, copies))
  else if (copy instanceof Error)
    for (const key of ['stack', 'cause']) key in value && define(copy, key, clone(value[key], copies), false)
  else if (Object.getPrototypeOf(copy) === Object.prototype) cloneMembers(value, copy, copies)
  return copy
}

function cloneMembers(value: any, copy: any, copies: Map<object, object>): object {
  for (const key of Object.keys(value)) {
    const member = clone(value[key], copies)
    // Assigning is much quicker, but would call a setter such as __proto__.
    if (key in copy) define(copy, key, member)
    else copy[key] = member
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
  // These cannot change, so a copy is the thing itself.
  if (/^(Blob|File|CryptoKey)$/.test(value[Symbol.toStringTag])) return value
  const kinds = [Promise, WeakMap, WeakSet, WeakRef, URL, PairList, EventTarget, loadedParts.fetch?.Body]
  const opaque = kinds.some((kind) => kind && value instanceof kind)
  if (opaque) throw cannotClone(value.constructor.name)
  return {}
}

function cannotClone(kind: string): DOMException {
  return new DOMException(`A ${kind} cannot be cloned`, 'DataCloneError')
}

const clonePart = { structuredClone }
