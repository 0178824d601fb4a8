const shared = part('subtle')

/** The bundle's Buffer and Transform. nodeCryptoPart sets them before anything here is called. */
let node: NodeLibraries

type Data = string | BufferSource

function coded<E extends Error>(error: E, code: string): E {
  define(error, 'code', code)
  return error
}

function dataOf(data: unknown, encoding?: string): Uint8Array {
  if (typeof data === 'string') return node.Buffer.from(data, encoding === 'buffer' ? undefined : encoding)
  if (isBufferSource(data)) return bytesOf(data)
  throw coded(
    new TypeError(`Expected a string, a Buffer or a typed array, and got ${typeof data}`),
    'ERR_INVALID_ARG_TYPE',
  )
}

/** Returns bytes as a Buffer, or as text if an encoding is named. */
function outputOf(bytes: Uint8Array, encoding?: string): any {
  const buffer = node.Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  return encoding && encoding !== 'buffer' ? buffer.toString(encoding) : buffer
}

const opensslCurves: Record<string, string> = { 'P-256': 'prime256v1', 'P-384': 'secp384r1', 'P-521': 'secp521r1' }

function curveNamed(name: string): string {
  const curve = Object.keys(opensslCurves).find((curve) => curve === name || opensslCurves[curve] === name)
  if (!curve) throw unsupported(`The curve ${name}`)
  return curve
}

/** The DER formats, by the label that PEM gives them. */
const pemFormats: Record<string, string> = {
  'PRIVATE KEY': 'pkcs8',
  'PUBLIC KEY': 'spki',
  'RSA PRIVATE KEY': 'pkcs1-private',
  'RSA PUBLIC KEY': 'pkcs1-public',
  'EC PRIVATE KEY': 'sec1',
  CERTIFICATE: 'x509',
}

let keyObjectMaterial: (key: KeyObject) => KeyMaterial

class KeyObject {
  #material: KeyMaterial

  static {
    keyObjectMaterial = (key) => key.#material
  }

  constructor(material: KeyMaterial) {
    this.#material = material
  }

  static from(key: CryptoKey): KeyObject {
    return new KeyObject(shared.materialOf(key))
  }

  get #jwk(): Jwk | undefined {
    return this.#material instanceof Uint8Array ? undefined : this.#material
  }

  get type(): string {
    return !this.#jwk ? 'secret' : this.#jwk.d ? 'private' : 'public'
  }

  get symmetricKeySize(): number | undefined {
    return (this.#material as Uint8Array).length
  }

  get asymmetricKeyType(): string | undefined {
    return (this.#jwk?.kty === 'OKP' ? this.#jwk.crv : this.#jwk?.kty)?.toLowerCase()
  }

  get asymmetricKeyDetails(): object | undefined {
    const jwk = this.#jwk
    if (jwk?.kty !== 'RSA') return jwk?.kty === 'EC' ? { namedCurve: opensslCurves[jwk.crv!] } : jwk && {}
    return {
      modulusLength: shared.modulusBits(jwk),
      publicExponent: BigInt(`0x${shared.fromBase64url(jwk.e!).toHex()}`),
    }
  }

  equals(other: KeyObject): boolean {
    return stringify(this.export({ format: 'jwk' })) === stringify(other.export({ format: 'jwk' }))
  }

  export({ format, type, cipher }: { format?: string; type?: string; cipher?: string } = {}): any {
    const material = this.#material
    if (material instanceof Uint8Array) {
      return format === 'jwk' ? { kty: 'oct', k: shared.toBase64url(material) } : outputOf(material.slice())
    }
    if (format === 'jwk') return { ...material }
    if (cipher) throw unsupported('Encrypting a private key with a passphrase')
    const derFormat = type === 'pkcs1' ? `pkcs1-${this.type}` : `${type}`
    const der = host.exportKey(derFormat, stringify(material))
    if (format === 'der') return outputOf(der)
    if (format !== 'pem') throw new TypeError('A key\'s format must be "pem", "der" or "jwk"')
    const label = Object.keys(pemFormats).find((label) => pemFormats[label] === derFormat)
    return `-----BEGIN ${label}-----\n${der.toBase64().replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`
  }
}

function asKeyObject(key: unknown): KeyObject | undefined {
  return key instanceof KeyObject ? key : key instanceof shared.CryptoKey ? KeyObject.from(key) : undefined
}

function secretKeyOf(key: unknown, encoding?: string): Uint8Array {
  const object = asKeyObject(key)
  if (object && object.type !== 'secret') throw new TypeError(`Expected a secret key, and got a ${object.type} one`)
  const bytes = object ? (keyObjectMaterial(object) as Uint8Array) : dataOf(key, encoding)
  host.refusePlaceholder(bytes)
  return bytes
}

function readPEM(text: string): Jwk {
  const blocks = [...text.matchAll(/-----BEGIN ([A-Z ]+)-----([^]*?)-----END \1-----/g)]
  if (blocks.some(([block]) => /ENCRYPTED(?: PRIVATE|\r?\n)/.test(block)))
    throw unsupported('A private key with a passphrase')
  const known = blocks.filter(([, label]) => label in pemFormats)
  const [, label, base64] = known.find(([, label]) => label.includes('PRIVATE')) ?? known[0] ?? []
  if (!label) throw coded(new Error('The key is not in PEM: it has no "-----BEGIN … KEY-----"'), 'ERR_OSSL_UNSUPPORTED')
  if (base64.includes('\\n')) throw new Error('The PEM key has "\\n" as two characters where it needs line breaks')
  return host.importKey(pemFormats[label], Uint8Array.fromBase64(base64))
}

/** Reads a public or a private key in any of the ways in which Node takes one. */
function asymmetricKeyOf(input: any): Jwk {
  const isBare = typeof input === 'string' || isBufferSource(input) || asKeyObject(input)
  const { key, format = 'pem', type, encoding } = isBare ? ({ key: input } as any) : input
  const object = asKeyObject(key)
  if (object?.type === 'secret') throw new TypeError('Expected a public or a private key, and got a secret one')
  if (object) return keyObjectMaterial(object) as Jwk
  host.refusePlaceholder(format === 'jwk' ? stringify(key) : dataOf(key, encoding))
  if (format === 'jwk') return host.checkKey(stringify(key))
  const bytes = dataOf(key, encoding)
  if (format === 'pem') return readPEM(utf8Text(bytes))
  if (type !== 'pkcs1') return host.importKey(type, bytes)
  try {
    return host.importKey('pkcs1-private', bytes)
  } catch {
    return host.importKey('pkcs1-public', bytes)
  }
}

function privateKeyOf(input: unknown): Jwk {
  const jwk = asymmetricKeyOf(input)
  if (!jwk.d) throw coded(new TypeError('Expected a private key, and got a public one'), 'ERR_OSSL_UNSUPPORTED')
  return jwk
}

function generateKeyPairSync(type: string, options: any = {}): { publicKey: unknown; privateKey: unknown } {
  const curve = type === 'ec' ? curveNamed(options.namedCurve) : { ed25519: 'Ed25519', x25519: 'X25519' }[type]
  if (!curve && type !== 'rsa') throw unsupported(`A key pair of the type "${type}"`)
  const jwk = curve
    ? host.generateKey(curve)
    : host.generateRSA(options.modulusLength | 0, (options.publicExponent ?? 65537) | 0)
  const encoded = (key: KeyObject, encoding?: object) => (encoding ? key.export(encoding) : key)
  return {
    publicKey: encoded(new KeyObject(shared.publicJwk(jwk)), options.publicKeyEncoding),
    privateKey: encoded(new KeyObject(jwk), options.privateKeyEncoding),
  }
}

class ECDH {
  #curve: string
  #key?: Jwk

  constructor(curve: string) {
    this.#curve = curveNamed(curve)
  }

  generateKeys(encoding?: string, format?: string) {
    this.#key = host.generateKey(this.#curve)
    return this.getPublicKey(encoding, format)
  }

  getPublicKey(encoding?: string, format = 'uncompressed') {
    if (format !== 'uncompressed') throw unsupported(`The point format "${format}"`)
    return outputOf(shared.pointOf(this.#key!), encoding)
  }

  getPrivateKey(encoding?: string) {
    return outputOf(shared.fromBase64url(this.#key!.d!), encoding)
  }

  setPrivateKey(key: Data, encoding?: string): void {
    this.#key = host.importKey(`${this.#curve}-private`, secretKeyOf(key, encoding))
  }

  computeSecret(point: Data, inputEncoding?: string, encoding?: string) {
    const theirs = host.importKey(this.#curve, dataOf(point, inputEncoding))
    return outputOf(host.agree(stringify(this.#key), stringify(theirs)), encoding)
  }
}
