const nodeHashes = [
  'md5',
  'sha1',
  'sha224',
  'sha256',
  'sha384',
  'sha512',
  'sha512-224',
  'sha512-256',
  'sha3-224',
  'sha3-256',
  'sha3-384',
  'sha3-512',
]

/** Turns one of OpenSSL's many names for a hash into Go's. */
function hashNamed(given: string): string {
  const name = `${given}`
    .toLowerCase()
    .replace(/^(rsa-|ecdsa-with-)|withrsaencryption$/g, '')
    .replace(/^sha-/, 'sha')
    .replace('/', '-')
  if (!nodeHashes.includes(name)) throw unsupported(`The hash "${given}"`)
  return name
    .toUpperCase()
    .replace(/^SHA512-/, 'SHA512/')
    .replace(/^SHA(?!3-)/, 'SHA-')
}

/**
 * What hashes, signers and ciphers extend. They are streams, though few are used as one, so the stream's state is made
 * only when it is asked for. nodeCryptoPart puts Transform under this prototype.
 */
class LazyStream {
  static {
    for (const name of ['_readableState', '_writableState', '_events']) {
      defineProperty(this.prototype, name, {
        configurable: true,
        get() {
          for (const name of ['_readableState', '_writableState', '_events']) define(this, name, undefined)
          node.Transform.call(this)
          return this[name]
        },
      })
    }
  }
}

/** Keeps what it is given, to hand it to a native whole. */
class Collector extends LazyStream {
  #pieces?: Uint8Array[] = []

  update(data: Data, encoding?: string): this {
    this.#open().push(typeof data === 'string' ? dataOf(data, encoding) : new Uint8Array(dataOf(data)))
    return this
  }

  #open(): Uint8Array[] {
    if (!this.#pieces) throw coded(new Error('Digest already called'), 'ERR_CRYPTO_HASH_FINALIZED')
    return this.#pieces
  }

  _collected(isLast = true): Uint8Array {
    const pieces = this.#open()
    if (isLast) this.#pieces = undefined
    return pieces.length === 1 ? pieces[0] : joined(pieces)
  }

  _transform(chunk: Uint8Array, _: unknown, next: () => void): void {
    this.update(chunk)
    next()
  }
}

class Digester extends Collector {
  #compute: (data: Uint8Array) => Uint8Array
  /** A stream that has ended may still be asked for its digest. */
  #streamed?: Uint8Array

  constructor(compute: (data: Uint8Array) => Uint8Array) {
    super()
    this.#compute = compute
  }

  digest(encoding?: string): any {
    return outputOf(this.#streamed ?? this.#compute(this._collected()), encoding)
  }

  copy(): Digester {
    return new Digester(this.#compute).update(this._collected(false))
  }

  _flush(done: (error: null, digest: Uint8Array) => void): void {
    done(null, (this.#streamed = this.digest()))
  }
}

class Hash extends Digester {
  constructor(algorithm: string) {
    const hash = hashNamed(algorithm)
    super((data) => host.digest(hash, data))
  }
}

class Hmac extends Digester {
  constructor(algorithm: string, key: unknown, options?: { encoding?: string }) {
    const [hash, secret] = [hashNamed(algorithm), new Uint8Array(secretKeyOf(key, options?.encoding))]
    super((data) => host.hmac(hash, secret, data))
  }
}

const cryptoConstants = {
  RSA_PKCS1_PADDING: 1,
  RSA_NO_PADDING: 3,
  RSA_PKCS1_OAEP_PADDING: 4,
  RSA_PKCS1_PSS_PADDING: 6,
  RSA_PSS_SALTLEN_DIGEST: -1,
  RSA_PSS_SALTLEN_MAX_SIGN: -2,
  RSA_PSS_SALTLEN_AUTO: -2,
}

function signingScheme(
  algorithm: string | null | undefined,
  { padding = 1, saltLength = -2, dsaEncoding = 'der' }: any,
): string {
  const pss = padding === cryptoConstants.RSA_PKCS1_PSS_PADDING
  if (!pss && padding !== cryptoConstants.RSA_PKCS1_PADDING)
    throw unsupported(`Signing with the RSA padding ${padding}`)
  // Go too takes -1 for the length of the hash.
  const salt = saltLength === cryptoConstants.RSA_PSS_SALTLEN_AUTO ? undefined : saltLength
  return stringify({ hash: hashNamed(algorithm ?? 'sha256'), pss, saltLength: salt, der: dsaEncoding === 'der' })
}

function signWith(algorithm: string | null, data: Data, key: unknown): Uint8Array {
  return host.sign(signingScheme(algorithm, key), stringify(privateKeyOf(key)), dataOf(data))
}

function verifyWith(algorithm: string | null, data: Data, key: unknown, signature: Data): boolean {
  return host.verify(signingScheme(algorithm, key), stringify(asymmetricKeyOf(key)), dataOf(data), dataOf(signature))
}

class Signer extends Collector {
  #algorithm: string

  constructor(algorithm: string) {
    super()
    this.#algorithm = hashNamed(algorithm)
  }

  sign(key: unknown, encoding?: string): any {
    return outputOf(signWith(this.#algorithm, this._collected(), key), encoding)
  }

  verify(key: unknown, signature: Data, encoding?: string): boolean {
    return verifyWith(this.#algorithm, this._collected(), key, dataOf(signature, encoding))
  }
}
