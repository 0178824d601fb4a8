const maxRandomBytes = 65536

// Math.random is sfc32. It is seeded at its first use in each run: QuickJS's own seed would be in the snapshot.
let randomState: Int32Array | undefined

function random32(): number {
  const s = (randomState ??= new Int32Array(host.seed().buffer))
  const result = (s[0] + s[1] + s[3]++) | 0
  s[0] = s[1] ^ (s[1] >>> 9)
  s[1] = s[2] + (s[2] << 3)
  s[2] = ((s[2] << 21) | (s[2] >>> 11)) + result
  return result
}

function random(): number {
  return ((random32() >>> 5) * 2 ** 26 + (random32() >>> 6)) / 2 ** 53
}

class Crypto {
  get subtle() {
    return part('subtle').subtle
  }

  getRandomValues<T extends ArrayBufferView>(array: T): T {
    if (!ArrayBuffer.isView(array) || !/int/i.test(Reflect.get(array, Symbol.toStringTag) as string)) {
      throw new DOMException('getRandomValues needs an array of integers', 'TypeMismatchError')
    }
    if (array.byteLength > maxRandomBytes) {
      throw new DOMException(`getRandomValues gives at most ${maxRandomBytes} bytes at a time`, 'QuotaExceededError')
    }
    bytesOf(array).set(host.random(array.byteLength))
    return array
  }

  randomUUID(): string {
    const bytes = host.random(16)
    bytes[6] = (bytes[6] & 0x0f) | 0x40
    bytes[8] = (bytes[8] & 0x3f) | 0x80
    const hex = bytes.toHex()
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`
  }
}

const crypto = new Crypto()
