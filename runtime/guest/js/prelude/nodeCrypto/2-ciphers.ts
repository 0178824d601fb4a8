const blockBytes = 16
const nodeCiphers = [128, 192, 256].flatMap((bits) => ['cbc', 'ctr', 'ecb', 'gcm'].map((mode) => `aes-${bits}-${mode}`))

/** Returns a counter block that is some blocks further on. Only its last `bits` count. */
function advanced(counter: Uint8Array, blocks: number, bits: number): Uint8Array {
  const [start, period] = [BigInt(`0x${counter.toHex()}`), 1n << BigInt(bits)]
  const next = start - (start % period) + ((start + BigInt(blocks)) % period)
  return Uint8Array.fromHex(next.toString(16).padStart(2 * blockBytes, '0'))
}

/** Is both Cipheriv and Decipheriv. Like Node's, it gives its output as the input comes. */
class Cipher extends LazyStream {
  #decrypts: boolean
  #mode: string
  #key: Uint8Array
  /** In CBC, the last block of ciphertext. */
  #iv: Uint8Array
  #pads = true
  /** The input that CBC and ECB have not used yet. */
  #held: Uint8Array = new Uint8Array()
  /** The output that has not been given yet, because it is part of a character or of a group of base64. */
  #unsaid: Uint8Array = new Uint8Array()
  #position = 0
  #isFinal = false
  // GCM's tag is of all the input, so that is kept.
  #input: Uint8Array[] = []
  #additional: Uint8Array[] = []
  #tag?: Uint8Array
  #tagBytes: number

  constructor(
    decrypts: boolean,
    algorithm: string,
    key: unknown,
    iv: Data | null,
    options?: { authTagLength?: number },
  ) {
    super()
    const name = `${algorithm}`.toLowerCase().replace(/^aes(\d+)$/, 'aes-$1-cbc')
    if (!nodeCiphers.includes(name)) throw coded(unsupported(`The cipher "${algorithm}"`), 'ERR_CRYPTO_UNKNOWN_CIPHER')
    const [, bits, mode] = name.toUpperCase().split('-')
    this.#decrypts = decrypts
    this.#mode = mode
    this.#key = new Uint8Array(secretKeyOf(key))
    this.#iv = new Uint8Array(dataOf(iv ?? ''))
    this.#tagBytes = options?.authTagLength ?? blockBytes
    if (this.#key.length * 8 !== +bits) throw coded(new RangeError('Invalid key length'), 'ERR_CRYPTO_INVALID_KEYLEN')
    const hasIV = mode === 'GCM' ? this.#iv.length > 0 : this.#iv.length === (mode === 'ECB' ? 0 : blockBytes)
    if (!hasIV) throw coded(new TypeError('Invalid initialization vector'), 'ERR_CRYPTO_INVALID_IV')
  }

  update(data: Data, inputEncoding?: string, encoding?: string): any {
    if (this.#isFinal) throw new Error('The cipher has been finished')
    const input = dataOf(data, inputEncoding)
    if (this.#mode === 'GCM') this.#input.push(new Uint8Array(input))
    if (this.#mode === 'GCM' || this.#mode === 'CTR') return this.#say(this.#count(input), encoding)
    const all = joined([this.#held, input])
    // A decipher keeps its last block back, for that may be the one with the padding.
    const kept = all.length % blockBytes || (this.#decrypts && this.#pads ? Math.min(blockBytes, all.length) : 0)
    this.#held = all.slice(all.length - kept)
    return this.#say(this.#blocks(all.subarray(0, all.length - kept)), encoding)
  }

  final(encoding?: string): any {
    if (this.#isFinal) throw new Error('The cipher has been finished')
    this.#isFinal = true
    if (this.#mode === 'GCM') this.#authenticate()
    if (this.#mode === 'GCM' || this.#mode === 'CTR') return this.#say(new Uint8Array(), encoding)
    if (!this.#pads) return this.#say(this.#blocks(this.#held), encoding)
    const last = this.#decrypts ? shared.unpadded(this.#blocks(this.#held)) : this.#blocks(shared.padded(this.#held))
    return this.#say(last, encoding)
  }

  #blocks(input: Uint8Array): Uint8Array {
    const output = host.aes(this.#mode, this.#decrypts, this.#key, input, this.#iv)
    if (input.length) this.#iv = (this.#decrypts ? input : output).slice(-blockBytes)
    return output
  }

  #count(input: Uint8Array): Uint8Array {
    let [first, bits] = [this.#iv, 128]
    if (this.#mode === 'GCM') {
      // GCM is CTR from a first block that its IV decides. Zeros encrypt to that block's encryption.
      const stream = host.aes('GCM', false, this.#key, new Uint8Array(blockBytes), this.#iv, 128)
      ;[first, bits] = [host.aes('ECB', true, this.#key, stream.subarray(0, blockBytes)), 32]
    }
    const skipped = this.#position % blockBytes
    const counter = advanced(first, Math.floor(this.#position / blockBytes), bits)
    this.#position += input.length
    return host.aes('CTR', false, this.#key, joined([new Uint8Array(skipped), input]), counter, bits).subarray(skipped)
  }

  #authenticate(): void {
    const gcm = (input: Uint8Array[], tagBytes: number) =>
      host.aes('GCM', this.#decrypts, this.#key, joined(input), this.#iv, (tagBytes * 8) | 0, joined(this.#additional))
    if (!this.#decrypts) return void (this.#tag = gcm(this.#input, this.#tagBytes).slice(-this.#tagBytes))
    try {
      gcm([...this.#input, this.#tag!], this.#tag!.length)
    } catch (cause) {
      throw new Error('Unsupported state or unable to authenticate data', { cause })
    }
  }

  #say(bytes: Uint8Array, encoding = 'buffer'): any {
    const all = joined([this.#unsaid, bytes])
    let end = all.length
    if (!this.#isFinal && /^utf-?8$/i.test(encoding)) end = host.wholeCharacters('utf-8', all)
    else if (!this.#isFinal) end -= end % (/^base64/i.test(encoding) ? 3 : /^(utf-?16|ucs)/i.test(encoding) ? 2 : 1)
    this.#unsaid = all.slice(end)
    return outputOf(all.subarray(0, end), encoding)
  }

  setAutoPadding(pads = true): this {
    this.#pads = !!pads
    return this
  }

  setAAD(data: Data, options?: { encoding?: string }): this {
    if (this.#mode !== 'GCM') throw new Error('Only GCM has additional data')
    this.#additional.push(new Uint8Array(dataOf(data, options?.encoding)))
    return this
  }

  setAuthTag(tag: Data, encoding?: string): this {
    if (this.#mode !== 'GCM') throw new Error('Only GCM has an authentication tag')
    this.#tag = new Uint8Array(dataOf(tag, encoding))
    return this
  }

  getAuthTag(): any {
    if (!this.#tag) throw coded(new Error('The tag of GCM is known after final()'), 'ERR_CRYPTO_INVALID_STATE')
    return outputOf(this.#tag.slice())
  }

  _transform(chunk: Uint8Array, _: unknown, next: (error: null, output: Uint8Array) => void): void {
    next(null, this.update(chunk))
  }

  _flush(done: Function): void {
    withNodeCallback(done, () => this.final())
  }
}

function withOAEP(decrypt: boolean, key: any, data: Data): Uint8Array {
  const { padding = cryptoConstants.RSA_PKCS1_OAEP_PADDING, oaepHash = 'sha1', oaepLabel = '' } = key
  if (padding !== cryptoConstants.RSA_PKCS1_OAEP_PADDING)
    throw unsupported('RSA encryption with a padding other than OAEP')
  return outputOf(
    host.oaep(hashNamed(oaepHash), stringify(asymmetricKeyOf(key)), decrypt, dataOf(oaepLabel), dataOf(data)),
  )
}
