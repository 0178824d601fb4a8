/** Returns the "alg" that a key has in a JWK, if its algorithm has one. */
function jwkAlgorithm({ name, hash, length }: KeyAlgorithm): string | undefined {
  const bits = hash?.name.slice('SHA-'.length)
  if (name.startsWith('AES')) return `A${length}${name.slice('AES-'.length)}`
  if (name === 'RSA-OAEP') return bits === '1' ? name : `${name}-${bits}`
  if (name === 'Ed25519') return name
  return bits && { HMAC: 'HS', 'RSA-PSS': 'PS', 'RSASSA-PKCS1-v1_5': 'RS' }[name] + bits
}

/** Checks what a JWK says about its own use against the key that was made of it. */
function checkJwk(jwk: Jwk, { algorithm, usages, extractable }: CryptoKey): void {
  const use = /sign/.test(keyKinds[algorithm.name].usages[0]) ? 'sig' : 'enc'
  need(!usages.length || (jwk.use ?? use) === use, 'Data', `The JWK's "use" is not "${use}"`)
  const allowed = jwk.key_ops ?? usages
  need(
    usages.every((usage) => allowed.includes(usage)),
    'Data',
    `The JWK's "key_ops" lack a usage that is asked for`,
  )
  need(jwk.ext !== false || !extractable, 'Data', 'The JWK is not extractable')
  const expected =
    algorithm.name === 'ECDSA' ? `ES${algorithm.namedCurve!.slice(2).replace('521', '512')}` : jwkAlgorithm(algorithm)
  const alg = jwk.alg === 'EdDSA' ? 'Ed25519' : jwk.alg
  need(!expected || (alg ?? expected) === expected, 'Data', `The JWK's "alg" is ${jwk.alg}, and not ${expected}`)
}

function readSecret(format: string, data: any, { name, length }: Params): Uint8Array {
  need(
    format === 'raw' || (format === 'jwk' && !isKDF(name)),
    'NotSupported',
    `A key of ${name} cannot be read as ${format}`,
  )
  need(
    format === 'raw' || (data.kty === 'oct' && typeof data.k === 'string'),
    'Data',
    'The JWK needs "kty": "oct", and "k"',
  )
  host.refusePlaceholder(format === 'raw' ? data : data.k)
  const bytes: Uint8Array = format === 'raw' ? data : failingAs('Data', () => fromBase64url(data.k))
  if (name.startsWith('AES')) need([16, 24, 32].includes(bytes.length), 'Data', 'An AES key has 128, 192 or 256 bits')
  if (name === 'HMAC') {
    need(bytes.length, 'Data', 'An HMAC key cannot be empty')
    need(length === undefined || Math.ceil(length / 8) === bytes.length, 'Data', "The length is not the HMAC key's")
  }
  return bytes
}

function readAsymmetric(format: string, data: any, { name, namedCurve }: Params): Jwk {
  const { kty } = keyKinds[name]
  const crv = { EC: namedCurve, OKP: name }[kty]
  need(format !== 'raw' || crv, 'NotSupported', `A key of ${name} cannot be read as raw`)
  host.refusePlaceholder(format === 'jwk' ? stringify(data) : data)
  const jwk = failingAs('Data', () => {
    if (format === 'jwk') return host.checkKey(stringify(data))
    if (format !== 'raw') return host.importKey(format, data)
    return kty === 'EC' ? host.importKey(crv, data) : host.checkKey(stringify({ kty, crv, x: toBase64url(data) }))
  })
  need(jwk.kty === kty && jwk.crv === crv, 'Data', `The key is one of ${jwk.crv ?? jwk.kty}, and not of ${crv ?? kty}`)
  return jwk
}

function needFormat(format: string): void {
  if (!/^(raw|jwk|spki|pkcs8)$/.test(format)) throw new TypeError(`The key format "${format}" is not supported`)
}

function importKey(format: string, given: any, params: Params, extractable: boolean, usages: string[]): CryptoKey {
  needFormat(format)
  if (format === 'jwk' && (Object(given) !== given || isBufferSource(given))) throw new TypeError('A JWK is an object')
  if (typeof given === 'string') host.refusePlaceholder(given)
  const data = format === 'jwk' ? given : bytesOf(given).slice()
  const kind = keyKinds[params.name]
  const isPublic = kind.publicUsages && format !== 'pkcs8' && data.d === undefined
  needUsages(usages, isPublic ? kind.publicUsages! : kind.usages, params.name)
  need(!extractable || !isKDF(params.name), 'Syntax', `A key of ${params.name} cannot be extractable`)
  const material = kind.kty === 'oct' ? readSecret(format, data, params) : readAsymmetric(format, data, params)
  const key = new CryptoKey(internal, material, params, extractable, usages)
  if (format === 'jwk') checkJwk(data, key)
  return key
}

function exportKey(format: string, key: CryptoKey): Uint8Array | Jwk {
  needFormat(format)
  const material = materialOf(key)
  const { algorithm, type } = key
  need(!isKDF(algorithm.name), 'NotSupported', `A key of ${algorithm.name} cannot be exported`)
  need(key.extractable, 'InvalidAccess', 'The key is not extractable')
  const isSecret = material instanceof Uint8Array
  if (format === 'jwk') {
    const alg = jwkAlgorithm(algorithm)
    const numbers = isSecret ? { kty: 'oct', k: toBase64url(material) } : material
    return { key_ops: [...key.usages], ext: true, ...numbers, ...(alg && { alg }) }
  }
  const hasFormat = isSecret ? format === 'raw' : format !== 'raw' || material.kty !== 'RSA'
  need(hasFormat, 'NotSupported', `A key of ${algorithm.name} cannot be written as ${format}`)
  if (isSecret) return material.slice()
  need((format === 'pkcs8') === (type === 'private'), 'InvalidAccess', `A ${type} key cannot be written as ${format}`)
  return format === 'raw' ? pointOf(material) : host.exportKey(format, stringify(material))
}

/** Returns how many bits a new secret key has, or null if it takes all that there are. */
function secretBits(params: Params): number | null {
  if (isKDF(params.name)) return null
  if (params.name === 'HMAC') return params.length ?? (/384|512/.test(params.hash) ? 1024 : 512)
  need([128, 192, 256].includes(+required(params, 'length')), 'Operation', 'An AES key has 128, 192 or 256 bits')
  return +params.length
}

function generateKey(params: Params, extractable: boolean, usages: string[]): CryptoKey | object {
  const { name } = params
  const kind = keyKinds[name]
  needUsages(usages, [...kind.usages, ...(kind.publicUsages ?? [])], name)
  if (kind.kty === 'oct') {
    const bits = secretBits(params)
    need(bits, 'Operation', 'A key cannot be empty')
    return new CryptoKey(
      internal,
      crypto.getRandomValues(new Uint8Array(Math.ceil(bits / 8))),
      params,
      extractable,
      usages,
    )
  }
  const ownUsages = usages.filter((usage) => kind.usages.includes(usage))
  const exponent =
    kind.kty === 'RSA' && bytesOf(required(params, 'publicExponent')).reduce((n, byte) => n * 256 + byte, 0)
  const bits = kind.kty === 'RSA' && required(params, 'modulusLength')
  need(!exponent || exponent < 2 ** 31, 'Operation', 'The public exponent is too large')
  const jwk = failingAs('Operation', () =>
    exponent === false
      ? host.generateKey(kind.kty === 'EC' ? params.namedCurve : name)
      : host.generateRSA(bits | 0, exponent | 0),
  )
  return {
    publicKey: new CryptoKey(
      internal,
      publicJwk(jwk),
      params,
      true,
      usages.filter((usage) => !ownUsages.includes(usage)),
    ),
    privateKey: new CryptoKey(internal, jwk, params, extractable, ownUsages),
  }
}
