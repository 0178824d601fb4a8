export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice('[object '.length, -1)

/** Compares as Node's deepStrictEqual does or, if not strict, as its deepEqual. */
export function isDeepEqual(a: any, b: any, strict: boolean, parents: [unknown, unknown][] = []): boolean {
  const isObjectA = typeof a === 'object' && a !== null
  const isObjectB = typeof b === 'object' && b !== null
  if (!isObjectA || !isObjectB) return Object.is(a, b) || (!strict && isObjectA === isObjectB && a == b)
  if (a === b || parents.some((pair) => pair[0] === a && pair[1] === b)) return true
  if (tagOf(a) !== tagOf(b) || (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))) return false
  const path: typeof parents = [...parents, [a, b]]
  const same = (x: unknown, y: unknown) => isDeepEqual(x, y, strict, path)
  if (a instanceof Map || a instanceof Set) {
    const unmatched = [...b]
    const matches = (item: unknown) => {
      const at = unmatched.findIndex((other) => same(item, other))
      return at >= 0 && unmatched.splice(at, 1)
    }
    if (a.size !== b.size || ![...a].every(matches)) return false
  }
  if (!same(essenceOf(a), essenceOf(b))) return false
  const keysOf = (value: object) =>
    strict
      ? Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key))
      : Object.keys(value)
  const keys = keysOf(a)
  return keys.length === keysOf(b).length && keys.every((key) => Object.hasOwn(b, key) && same(a[key], b[key]))
}

/** Returns what an object holds besides its members. */
function essenceOf(value: any): unknown {
  if (Array.isArray(value)) return value.length
  if (value instanceof Error || value instanceof RegExp || value instanceof URL) return String(value)
  if (value instanceof ArrayBuffer) return new Uint8Array(value).toHex()
  if (value instanceof DataView) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength).toHex()
  return /^(Date|Number|String|Boolean|BigInt|Symbol)$/.test(tagOf(value)) ? value.valueOf() : undefined
}
