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

type Algorithm = string | { name: string; hash?: Algorithm; length?: number }

function nameOf(algorithm: Algorithm | undefined): string {
  return `${typeof algorithm === 'object' ? algorithm.name : algorithm}`.toUpperCase()
}

function hashOf(algorithm: Algorithm | undefined): string {
  const name = nameOf(algorithm)
  if (/^SHA-(1|256|384|512)$/.test(name)) return name
  throw new DOMException(`The hash ${name} is not supported: use SHA-1, SHA-256, SHA-384 or SHA-512`, 'NotSupportedError')
}

function needHMAC(algorithm: Algorithm): void {
  if (nameOf(algorithm) === 'HMAC') return
  throw new DOMException(`The algorithm ${nameOf(algorithm)} is not supported: crypto.subtle has digest and HMAC`, 'NotSupportedError')
}

function needRaw(format: string): void {
  if (format !== 'raw') throw new DOMException(`The key format "${format}" is not supported: use "raw"`, 'NotSupportedError')
}

let keyBytes: (key: CryptoKey) => Uint8Array

class CryptoKey {
  readonly type = 'secret'
  readonly algorithm
  #bytes: Uint8Array

  static {
    keyBytes = (key) => key.#bytes
  }

  constructor(
    bytes: Uint8Array,
    algorithm: Algorithm,
    readonly extractable: boolean,
    readonly usages: string[],
  ) {
    needHMAC(algorithm)
    this.algorithm = { name: 'HMAC', hash: { name: hashOf(Object(algorithm).hash) }, length: bytes.length * 8 }
    if (!bytes.length) throw new DOMException('An HMAC key cannot be empty', 'DataError')
    this.#bytes = bytes.slice()
  }
}

function hmac(usage: string, algorithm: Algorithm, key: CryptoKey, data: BufferSource): Uint8Array {
  needHMAC(algorithm)
  if (!key.usages.includes(usage)) throw new DOMException(`The key's usages do not include "${usage}"`, 'InvalidAccessError')
  return host.hmac(key.algorithm.hash.name, keyBytes(key), bytesOf(data))
}

const subtle = {
  async digest(algorithm: Algorithm, data: BufferSource) {
    return host.digest(hashOf(algorithm), bytesOf(data)).buffer
  },
  async importKey(format: string, bytes: BufferSource, algorithm: Algorithm, extractable: boolean, usages: string[]) {
    needHMAC(algorithm)
    needRaw(format)
    return new CryptoKey(bytesOf(bytes), algorithm, extractable, [...usages])
  },
  async generateKey(algorithm: Exclude<Algorithm, string>, extractable: boolean, usages: string[]) {
    const bits = algorithm.length ?? (/384|512/.test(nameOf(algorithm.hash)) ? 1024 : 512)
    return new CryptoKey(crypto.getRandomValues(new Uint8Array(bits >> 3)), algorithm, extractable, [...usages])
  },
  async exportKey(format: string, key: CryptoKey) {
    needRaw(format)
    if (!key.extractable) throw new DOMException('The key is not extractable', 'InvalidAccessError')
    return keyBytes(key).slice().buffer
  },
  async sign(algorithm: Algorithm, key: CryptoKey, data: BufferSource) {
    return hmac('sign', algorithm, key, data).buffer
  },
  async verify(algorithm: Algorithm, key: CryptoKey, signature: BufferSource, data: BufferSource) {
    const given = bytesOf(signature)
    const expected = hmac('verify', algorithm, key, data)
    return expected.reduce((differences, byte, i) => differences | (byte ^ given[i]), expected.length ^ given.length) === 0
  },
}

const crypto = {
  subtle,
  getRandomValues<T extends ArrayBufferView>(array: T): T {
    if (!ArrayBuffer.isView(array) || !/int/i.test(Reflect.get(array, Symbol.toStringTag) as string)) {
      throw new DOMException('getRandomValues needs an array of integers', 'TypeMismatchError')
    }
    if (array.byteLength > maxRandomBytes) {
      throw new DOMException(`getRandomValues gives at most ${maxRandomBytes} bytes at a time`, 'QuotaExceededError')
    }
    bytesOf(array).set(host.random(array.byteLength))
    return array
  },
  randomUUID(): string {
    const bytes = host.random(16)
    bytes[6] = (bytes[6] & 0x0f) | 0x40
    bytes[8] = (bytes[8] & 0x3f) | 0x80
    const hex = (bytes as Uint8Array & { toHex(): string }).toHex()
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`
  },
}
