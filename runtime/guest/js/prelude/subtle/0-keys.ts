/** A key as RFC 7517 writes it. Go reads and writes the members that hold its numbers. */
interface Jwk {
  kty: string
  crv?: string
  x?: string
  y?: string
  n?: string
  e?: string
  d?: string
  k?: string
  alg?: string
  use?: string
  ext?: boolean
  key_ops?: string[]
}

/** What a key is made of: the bytes of a secret, or the numbers of a public or a private key. */
type KeyMaterial = Uint8Array | Jwk

/** An algorithm's parameters, with its name and its hash's in their normal spelling. */
type Params = { name: string; hash: string } & Record<string, any>

type KeyAlgorithm = { name: string; hash?: { name: string }; length?: number; namedCurve?: string }

const fromBase64url = (text: string) => Uint8Array.fromBase64(text, { alphabet: 'base64url' })
const toBase64url = (bytes: Uint8Array) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true })

function publicJwk({ kty, crv, x, y, n, e }: Jwk): Jwk {
  return parse(stringify({ kty, crv, x, y, n, e }))
}

function modulusBits(jwk: Jwk): number {
  const modulus = fromBase64url(jwk.n!)
  return modulus.length * 8 + 24 - Math.clz32(modulus[0])
}

/** Returns a public key's point, uncompressed. */
function pointOf({ x, y }: Jwk): Uint8Array {
  return y ? joined([Uint8Array.of(4), fromBase64url(x!), fromBase64url(y)]) : fromBase64url(x!)
}

/** Throws the error that the standard names, unless something holds. */
function need(holds: unknown, error: string, message: string): asserts holds {
  if (!holds) throw new DOMException(message, `${error}Error`)
}

/** Gives a native's TypeError the name that the standard has for it. */
function failingAs<T>(error: string, work: () => T): T {
  try {
    return work()
  } catch (cause) {
    throw cause instanceof TypeError || cause instanceof SyntaxError
      ? new DOMException(cause.message, `${error}Error`)
      : cause
  }
}

const internal = Symbol()
let materialOf: (key: CryptoKey) => KeyMaterial

interface KeyMembers {
  type: string
  algorithm: KeyAlgorithm
  extractable: boolean
  usages: string[]
}

interface CryptoKey extends Readonly<KeyMembers> {}

class CryptoKey {
  #members: KeyMembers
  #material: KeyMaterial

  static {
    defineGetters(this.prototype, ['type', 'algorithm', 'extractable', 'usages'], (key: CryptoKey) => key.#members)
    materialOf = (key) => {
      if (!(#material in Object(key))) throw new TypeError('Expected a CryptoKey, as importKey gives')
      return key.#material
    }
  }

  constructor(token: symbol, material: KeyMaterial, params: Params, extractable: boolean, usages: string[]) {
    if (token !== internal) throw new TypeError('A CryptoKey is made by crypto.subtle')
    const type = material instanceof Uint8Array ? 'secret' : material.d ? 'private' : 'public'
    need(usages.length || type === 'public', 'Syntax', `A ${type} key needs at least one usage`)
    const ordered = keyUsages.filter((usage) => usages.includes(usage))
    this.#material = material
    this.#members = { type, algorithm: describeKey(material, params), extractable: !!extractable, usages: ordered }
  }
}

function describeKey(material: KeyMaterial, { name, hash, length }: Params): KeyAlgorithm {
  if (material instanceof Uint8Array) {
    if (name === 'HMAC') return { name, hash: { name: hash }, length: length ?? material.length * 8 }
    return name.startsWith('AES') ? { name, length: material.length * 8 } : { name }
  }
  if (material.kty !== 'RSA') return material.kty === 'EC' ? { name, namedCurve: material.crv } : { name }
  const numbers = { modulusLength: modulusBits(material), publicExponent: fromBase64url(material.e!) }
  return { name, ...numbers, hash: { name: hash } }
}

const keyUsages = ['encrypt', 'decrypt', 'sign', 'verify', 'deriveKey', 'deriveBits', 'wrapKey', 'unwrapKey']

/** What each algorithm's keys are, and are for. `usages` are those of a secret or a private key. */
const keyKinds: Record<string, { kty: string; usages: string[]; publicUsages?: string[] }> = {}
for (const [names, kty, usages, publicUsages] of [
  ['RSASSA-PKCS1-v1_5 RSA-PSS', 'RSA', 'sign', 'verify'],
  ['RSA-OAEP', 'RSA', 'decrypt unwrapKey', 'encrypt wrapKey'],
  ['ECDSA', 'EC', 'sign', 'verify'],
  ['ECDH', 'EC', 'deriveKey deriveBits', ''],
  ['Ed25519', 'OKP', 'sign', 'verify'],
  ['X25519', 'OKP', 'deriveKey deriveBits', ''],
  ['AES-CTR AES-CBC AES-GCM', 'oct', 'encrypt decrypt wrapKey unwrapKey'],
  ['AES-KW', 'oct', 'wrapKey unwrapKey'],
  ['HMAC', 'oct', 'sign verify'],
  ['HKDF PBKDF2', 'oct', 'deriveKey deriveBits'],
]) {
  for (const name of names.split(' '))
    keyKinds[name] = { kty, usages: usages.split(' '), publicUsages: publicUsages?.split(' ') }
}

const digests = ['SHA-1', 'SHA-256', 'SHA-384', 'SHA-512']
const isKDF = (name: string) => name === 'HKDF' || name === 'PBKDF2'

/** Reads an algorithm, which must be one of those that an operation has. Its buffers are copied. */
function normalise(algorithm: any, names: string[]): Params {
  const given = Object(algorithm) === algorithm ? algorithm : { name: `${algorithm}` }
  const params: any = {}
  for (const member in given)
    params[member] = isBufferSource(given[member]) ? bytesOf(given[member]).slice() : given[member]
  const spelt = `${required(params, 'name')}`.toUpperCase()
  params.name = names.find((name) => name.toUpperCase() === spelt)
  need(params.name, 'NotSupported', `The algorithm ${spelt} is not supported here: use one of ${names.join(', ')}`)
  if (params.hash !== undefined) params.hash = normalise(params.hash, digests).name
  return params
}

function required(params: Params, member: string): any {
  if (params[member] === undefined) throw new TypeError(`The algorithm needs the member "${member}"`)
  return params[member]
}

function readUsages(usages: Iterable<string>): string[] {
  const list = [...usages]
  for (const usage of list) if (!keyUsages.includes(usage)) throw new TypeError(`"${usage}" is not a key usage`)
  return list
}

function needUsages(usages: string[], allowed: string[], name: string): void {
  for (const usage of usages)
    need(allowed.includes(usage), 'Syntax', `This key of ${name} cannot have the usage "${usage}"`)
}

/** Reads the algorithm of a key that is to be made. */
function normaliseForKey(algorithm: unknown, names = Object.keys(keyKinds)): Params {
  const params = normalise(algorithm, names)
  const { kty } = keyKinds[params.name]
  if (kty === 'RSA' || params.name === 'HMAC') required(params, 'hash')
  if (kty === 'EC') {
    need(
      /^P-(256|384|521)$/.test(required(params, 'namedCurve')),
      'NotSupported',
      `The curve ${params.namedCurve} is not supported`,
    )
  }
  return params
}
