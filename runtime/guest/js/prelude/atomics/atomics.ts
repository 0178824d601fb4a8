// The engine is built without Atomics. A run has one thread, so every plain operation is atomic.

type Integers = { [index: number]: any; length: number }

/** Makes an operation that puts a new value in an array, and returns the old one. */
function replacing(compute: (old: any, ...operands: any[]) => unknown) {
  return (array: Integers, index: number, ...operands: unknown[]) => {
    if (!ArrayBuffer.isView(array)) throw new TypeError('Atomics need an array of integers')
    if (!(index >= 0 && index < array.length)) throw new RangeError('The index is outside the array')
    const old = array[index]
    array[index] = compute(old, ...operands)
    return old
  }
}

const exchange = replacing((_, value) => value)

const atomics = {
  add: replacing((a, b) => a + b), sub: replacing((a, b) => a - b),
  and: replacing((a, b) => a & b), or: replacing((a, b) => a | b), xor: replacing((a, b) => a ^ b),
  load: replacing((old) => old), exchange,
  store: (array: Integers, index: number, value: unknown) => (exchange(array, index, value), value),
  compareExchange: replacing((old, expected, value) => (old === expected ? value : old)),
  isLockFree: (size: number) => [1, 2, 4, 8].includes(size),
  notify: () => 0,
  wait() {
    throw unsupported('Atomics.wait')
  },
}

const atomicsPart = { Atomics: atomics }
