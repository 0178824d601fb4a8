const aesBlockBytes = 16

/** Pads as PKCS #7 does. */
function padded(data: Uint8Array): Uint8Array {
  const count = aesBlockBytes - (data.length % aesBlockBytes)
  return joined([data, new Uint8Array(count).fill(count)])
}

function unpadded(data: Uint8Array): Uint8Array {
  const count = data.at(-1) ?? 0
  const isPadded = count >= 1 && count <= aesBlockBytes && data.subarray(-count).every((byte) => byte === count)
  need(isPadded, 'Operation', 'bad decrypt: the padding is wrong, so the key or the data is')
  return data.slice(0, -count)
}

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.reduce((differences, byte, i) => differences | (byte ^ b[i]), a.length ^ b.length) === 0
}

const algorithmsFor = Object.fromEntries(
  keyUsages.map((usage) => [
    usage,
    Object.keys(keyKinds).filter((name) => [keyKinds[name].usages, keyKinds[name].publicUsages].flat().includes(usage)),
  ]),
)

/** Reads the algorithm of an operation, and checks that the key may do it. */
function prepare(usage: string, algorithm: unknown, key: CryptoKey): Params {
  const params = normalise(algorithm, algorithmsFor[usage])
  materialOf(key)
  need(
    key.algorithm.name === params.name,
    'InvalidAccess',
    `The key is one of ${key.algorithm.name}, and not of ${params.name}`,
  )
  need(key.usages.includes(usage), 'InvalidAccess', `The key's usages do not include "${usage}"`)
  return params
}

const secretOf = (key: CryptoKey) => materialOf(key) as Uint8Array
const jwkTextOf = (key: CryptoKey) => stringify(materialOf(key))
const bytesIn = (params: Params, member: string) => bytesOf(required(params, member))

function schemeOf(params: Params, key: CryptoKey): string {
  const pss = params.name === 'RSA-PSS'
  const hash = params.name === 'ECDSA' ? required(params, 'hash') : key.algorithm.hash?.name
  return stringify({ hash, pss, saltLength: pss ? required(params, 'saltLength') >>> 0 : undefined })
}

function cipher(decrypt: boolean, params: Params, key: CryptoKey, data: Uint8Array): Uint8Array {
  const mode = params.name.slice('AES-'.length)
  const aes = (input: Uint8Array, iv?: Uint8Array, bits?: number, additional?: Uint8Array) =>
    failingAs('Operation', () => host.aes(mode, decrypt, secretOf(key), input, iv, bits! | 0, additional))
  switch (params.name) {
    case 'AES-CTR':
      return aes(data, bytesIn(params, 'counter'), required(params, 'length'))
    case 'AES-CBC':
      return decrypt ? unpadded(aes(data, bytesIn(params, 'iv'))) : aes(padded(data), bytesIn(params, 'iv'))
    case 'AES-GCM': {
      const { tagLength = 128, additionalData } = params
      need([32, 64, 96, 104, 112, 120, 128].includes(tagLength), 'Operation', `AES-GCM has no tag of ${tagLength} bits`)
      return aes(
        data,
        bytesIn(params, 'iv'),
        tagLength,
        additionalData === undefined ? undefined : bytesOf(additionalData),
      )
    }
    case 'AES-KW':
      return aes(data)
  }
  const label = params.label === undefined ? undefined : bytesOf(params.label)
  return failingAs('Operation', () => host.oaep(key.algorithm.hash!.name, jwkTextOf(key), decrypt, label, data))
}

function deriveBits(params: Params, key: CryptoKey, bits: number | null): Uint8Array {
  if (isKDF(params.name)) {
    const [hash, salt] = [required(params, 'hash'), bytesIn(params, 'salt')]
    const more = params.name === 'HKDF' ? bytesIn(params, 'info') : required(params, 'iterations')
    need(bits !== null && bits % 8 === 0, 'Operation', 'The length must be a multiple of 8 bits')
    return failingAs('Operation', () =>
      params.name === 'HKDF'
        ? host.hkdf(hash, secretOf(key), salt, more, (bits / 8) | 0)
        : host.pbkdf2(hash, secretOf(key), salt, more | 0, (bits / 8) | 0),
    )
  }
  const other: CryptoKey = required(params, 'public')
  const theirs = jwkTextOf(other)
  const isAlike = other.algorithm.name === params.name && other.algorithm.namedCurve === key.algorithm.namedCurve
  need(
    other.type === 'public' && isAlike,
    'InvalidAccess',
    '"public" must be a public key of the same algorithm and curve',
  )
  const secret = failingAs('Operation', () => host.agree(jwkTextOf(key), theirs))
  if (bits === null) return secret
  need(bits <= secret.length * 8, 'Operation', `The shared secret has only ${secret.length * 8} bits`)
  const cut = secret.slice(0, Math.ceil(bits / 8))
  if (bits % 8) cut[cut.length - 1] &= 0xff00 >> (bits % 8)
  return cut
}

class SubtleCrypto {
  async digest(algorithm: unknown, data: BufferSource) {
    return host.digest(normalise(algorithm, digests).name, bytesOf(data)).buffer
  }

  async importKey(format: string, data: unknown, algorithm: unknown, extractable: boolean, usages: string[]) {
    return importKey(format, data, normaliseForKey(algorithm), extractable, readUsages(usages))
  }

  async exportKey(format: string, key: CryptoKey) {
    const exported = exportKey(format, key)
    return exported instanceof Uint8Array ? exported.buffer : exported
  }

  async generateKey(algorithm: unknown, extractable: boolean, usages: string[]) {
    const params = normaliseForKey(
      algorithm,
      Object.keys(keyKinds).filter((name) => !isKDF(name)),
    )
    return generateKey(params, extractable, readUsages(usages))
  }

  async sign(algorithm: unknown, key: CryptoKey, data: BufferSource) {
    const params = prepare('sign', algorithm, key)
    if (params.name === 'HMAC') return host.hmac(key.algorithm.hash!.name, secretOf(key), bytesOf(data)).buffer
    const [scheme, bytes] = [schemeOf(params, key), bytesOf(data)]
    return failingAs('Operation', () => host.sign(scheme, jwkTextOf(key), bytes)).buffer
  }

  async verify(algorithm: unknown, key: CryptoKey, signature: BufferSource, data: BufferSource) {
    const params = prepare('verify', algorithm, key)
    const [given, bytes] = [bytesOf(signature), bytesOf(data)]
    if (params.name === 'HMAC') return sameBytes(host.hmac(key.algorithm.hash!.name, secretOf(key), bytes), given)
    const scheme = schemeOf(params, key)
    return failingAs('Operation', () => host.verify(scheme, jwkTextOf(key), bytes, given))
  }

  async encrypt(algorithm: unknown, key: CryptoKey, data: BufferSource) {
    return cipher(false, prepare('encrypt', algorithm, key), key, bytesOf(data)).buffer
  }

  async decrypt(algorithm: unknown, key: CryptoKey, data: BufferSource) {
    return cipher(true, prepare('decrypt', algorithm, key), key, bytesOf(data)).buffer
  }

  async deriveBits(algorithm: unknown, key: CryptoKey, length: number | null = null) {
    return deriveBits(prepare('deriveBits', algorithm, key), key, length === null ? null : length >>> 0).buffer
  }

  async deriveKey(algorithm: unknown, key: CryptoKey, derived: unknown, extractable: boolean, usages: string[]) {
    const target = normaliseForKey(
      derived,
      Object.keys(keyKinds).filter((name) => keyKinds[name].kty === 'oct'),
    )
    const bytes = deriveBits(prepare('deriveKey', algorithm, key), key, secretBits(target))
    return importKey('raw', bytes, target, extractable, readUsages(usages))
  }

  async wrapKey(format: string, key: CryptoKey, wrapping: CryptoKey, algorithm: unknown) {
    const params = prepare('wrapKey', algorithm, wrapping)
    const exported = exportKey(format, key)
    if (exported instanceof Uint8Array) return cipher(false, params, wrapping, exported).buffer
    const text = stringify(exported)
    // AES-KW takes multiples of 8 bytes, and spaces do JSON no harm.
    const filled = params.name === 'AES-KW' ? text.padEnd(Math.ceil(text.length / 8) * 8) : text
    return cipher(false, params, wrapping, host.encode(filled)).buffer
  }

  async unwrapKey(
    format: string,
    wrapped: BufferSource,
    wrapping: CryptoKey,
    algorithm: unknown,
    unwrappedAlgorithm: unknown,
    extractable: boolean,
    usages: string[],
  ) {
    const target = normaliseForKey(unwrappedAlgorithm)
    const bytes = cipher(true, prepare('unwrapKey', algorithm, wrapping), wrapping, bytesOf(wrapped))
    const data = format === 'jwk' ? failingAs('Data', () => parse(utf8Text(bytes))) : bytes
    return importKey(format, data, target, extractable, readUsages(usages))
  }
}

const subtlePart = {
  ...named({ CryptoKey, SubtleCrypto }),
  subtle: new SubtleCrypto(),
  // node:crypto shares these.
  materialOf,
  publicJwk,
  modulusBits,
  pointOf,
  fromBase64url,
  toBase64url,
  padded,
  unpadded,
  sameBytes,
}
