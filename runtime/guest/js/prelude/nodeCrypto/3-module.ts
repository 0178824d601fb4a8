function randomFillSync<T extends BufferSource>(target: T, offset = 0, size?: number): T {
  const unit: number = Reflect.get(Object(target), 'BYTES_PER_ELEMENT') ?? 1
  const room = bytesOf(target).subarray(offset * unit, size === undefined ? size : (offset + size) * unit)
  for (let at = 0; at < room.length; at += maxRandomBytes)
    crypto.getRandomValues(room.subarray(at, at + maxRandomBytes))
  return target
}

function randomBytes(size: number): Uint8Array {
  if (typeof size !== 'number') throw coded(new TypeError('The size must be a number'), 'ERR_INVALID_ARG_TYPE')
  return outputOf(randomFillSync(new Uint8Array(size)))
}

function randomInt(low: number, high?: number): number {
  const [least, range, span] = [high === undefined ? 0 : low, high === undefined ? low : high - low, 2 ** 48]
  if (!Number.isSafeInteger(least) || !Number.isInteger(range) || range <= 0 || range >= span) {
    throw coded(
      new RangeError('randomInt needs integers, of which the second is greater by less than 2^48'),
      'ERR_OUT_OF_RANGE',
    )
  }
  for (;;) {
    const drawn = parseInt(host.random(6).toHex(), 16)
    // The last, partial multiple of the range would favour the low numbers.
    if (drawn < span - (span % range)) return least + (drawn % range)
  }
}

/** The functions that Node has both as `nameSync` and as `name` with a callback. */
const slowFunctions: Record<string, (...args: any[]) => unknown> = {
  randomFill: randomFillSync,
  pbkdf2: (password: Data, salt: Data, iterations: number, length: number, hash: string) =>
    outputOf(host.pbkdf2(hashNamed(hash), secretKeyOf(password), dataOf(salt), iterations | 0, length | 0)),
  hkdf: (hash: string, key: unknown, salt: Data, info: Data, length: number) =>
    host.hkdf(hashNamed(hash), secretKeyOf(key), dataOf(salt), dataOf(info), length | 0).buffer,
  scrypt(password: Data, salt: Data, length: number, options: Record<string, number> = {}) {
    const { cost = 16384, blockSize = 8, parallelization = 1, N = cost, r = blockSize, p = parallelization } = options
    return outputOf(host.scrypt(secretKeyOf(password), dataOf(salt), N | 0, r | 0, p | 0, length | 0))
  },
  generateKey: (_: string, { length }: { length: number }) =>
    new KeyObject(randomFillSync(new Uint8Array(length >> 3))),
}

/** Makes a function that answers through a callback if its last argument is one. */
function withOptionalCallback(work: (...args: any[]) => unknown) {
  return (...args: any[]) =>
    typeof args.at(-1) === 'function' ? withNodeCallback(args.pop(), () => work(...args)) : work(...args)
}

function generateKeyPair(type: string, ...rest: any[]): void {
  const callback = rest.pop()
  const spread = (error: unknown, pair: any) =>
    error ? callback(error) : callback(null, pair.publicKey, pair.privateKey)
  withNodeCallback(spread, () => generateKeyPairSync(type, rest[0]))
}
define(generateKeyPair, Symbol.for('nodejs.util.promisify.custom'), async (type: string, options?: object) =>
  generateKeyPairSync(type, options),
)

const lackingInCrypto =
  `Certificate DiffieHellman DiffieHellmanGroup X509Certificate checkPrime checkPrimeSync createCipher
  createDecipher createDiffieHellman createDiffieHellmanGroup generatePrime generatePrimeSync getCipherInfo
  getDiffieHellman privateEncrypt publicDecrypt secureHeapUsed setEngine setFips`.split(/\s+/)

/** Makes node:crypto. */
function nodeCryptoPart(libraries: NodeLibraries): object {
  node = libraries
  Object.setPrototypeOf(LazyStream.prototype, node.Transform.prototype)
  const module: Record<string, unknown> = {
    ...named({ KeyObject }),
    Hash,
    Hmac,
    ECDH,
    Sign: Signer,
    Verify: Signer,
    Cipheriv: Cipher,
    Decipheriv: Cipher,
    constants: cryptoConstants,
    webcrypto: crypto,
    subtle: shared.subtle,
    getHashes: () => [...nodeHashes],
    getCiphers: () => [...nodeCiphers],
    getCurves: () => Object.values(opensslCurves),
    getFips: () => 0,
    getRandomValues: crypto.getRandomValues,
    randomUUID: crypto.randomUUID,
    randomBytes: withOptionalCallback(randomBytes),
    pseudoRandomBytes: withOptionalCallback(randomBytes),
    randomInt: withOptionalCallback(randomInt),
    hash: (algorithm: string, data: Data, encoding = 'hex') => new Hash(algorithm).update(data).digest(encoding),
    createHash: (algorithm: string) => new Hash(algorithm),
    createHmac: (...args: ConstructorParameters<typeof Hmac>) => new Hmac(...args),
    createSign: (algorithm: string) => new Signer(algorithm),
    createVerify: (algorithm: string) => new Signer(algorithm),
    createECDH: (curve: string) => new ECDH(curve),
    createCipheriv: (name: string, key: unknown, iv: Data, options?: object) =>
      new Cipher(false, name, key, iv, options),
    createDecipheriv: (name: string, key: unknown, iv: Data, options?: object) =>
      new Cipher(true, name, key, iv, options),
    createSecretKey: (key: Data, encoding?: string) => new KeyObject(new Uint8Array(secretKeyOf(key, encoding))),
    createPrivateKey: (key: unknown) => new KeyObject(privateKeyOf(key)),
    createPublicKey: (key: unknown) => new KeyObject(shared.publicJwk(asymmetricKeyOf(key))),
    generateKeyPair,
    generateKeyPairSync,
    sign: withOptionalCallback((algorithm, data, key) => outputOf(signWith(algorithm, data, key))),
    verify: withOptionalCallback(verifyWith),
    publicEncrypt: (key: unknown, data: Data) => withOAEP(false, key, data),
    privateDecrypt: (key: unknown, data: Data) => withOAEP(true, key, data),
    diffieHellman: ({ privateKey, publicKey }: Record<string, KeyObject>) =>
      outputOf(host.agree(stringify(privateKeyOf(privateKey)), stringify(asymmetricKeyOf(publicKey)))),
    timingSafeEqual(a: BufferSource, b: BufferSource): boolean {
      if (bytesOf(a).length === bytesOf(b).length) return shared.sameBytes(bytesOf(a), bytesOf(b))
      throw coded(new RangeError('Input buffers must have the same byte length'), 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH')
    },
  }
  for (const [name, work] of Object.entries(slowFunctions)) {
    module[`${name}Sync`] = work
    module[name] = (...args: any[]) => withNodeCallback(args.pop(), () => work(...args))
  }
  for (const name of lackingInCrypto) {
    module[name] = function () {
      throw unsupported(`crypto.${name}`)
    }
  }
  return module
}
