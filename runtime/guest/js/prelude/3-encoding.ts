function utf8Text(bytes: Uint8Array): string {
  return host.decode('utf-8', bytes, false)!
}

class TextEncoder {
  get encoding() {
    return 'utf-8'
  }

  encode(text = ''): Uint8Array {
    return host.encode(wellFormed(text))
  }

  encodeInto(text: string, target: Uint8Array) {
    const room = this.encode(text).subarray(0, target.length)
    const fitting = room.subarray(0, host.wholeCharacters('utf-8', room))
    target.set(fitting)
    return { read: utf8Text(fitting).length, written: fitting.length }
  }
}

class TextDecoder {
  readonly encoding: string
  readonly fatal: boolean
  readonly ignoreBOM: boolean
  /** The start of a character that the last chunk cut short. */
  #held: Uint8Array = new Uint8Array()
  #started = false

  constructor(label = 'utf-8', options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const encoding = host.encodingName(`${label}`)
    if (!encoding) throw new RangeError(`The encoding "${label}" is not supported`)
    this.encoding = encoding
    this.fatal = !!options?.fatal
    this.ignoreBOM = !!options?.ignoreBOM
  }

  decode(input?: BufferSource, options?: { stream?: boolean }): string {
    let bytes = input === undefined ? new Uint8Array() : bytesOf(input)
    if (this.#held.length) bytes = joined([this.#held, bytes])
    const end = options?.stream ? host.wholeCharacters(this.encoding, bytes) : bytes.length
    this.#held = bytes.slice(end)
    const text = host.decode(this.encoding, bytes.subarray(0, end), this.fatal)
    if (text === undefined) throw new TypeError(`The data is not valid ${this.encoding}`)
    const dropsBOM = !this.#started && !this.ignoreBOM && text[0] === '\ufeff'
    this.#started = !!options?.stream && (this.#started || text !== '')
    return dropsBOM ? text.slice(1) : text
  }
}
