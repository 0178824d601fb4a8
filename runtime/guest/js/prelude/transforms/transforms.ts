interface Output {
  enqueue(chunk: unknown): void
}

/** The two ends of a TransformStream, which is the bundle's. */
class StreamPair {
  #stream: { readable: unknown; writable: unknown }

  constructor(transform: (chunk: any, output: Output) => void, flush: (output: Output) => void) {
    this.#stream = new (Reflect.get(globalThis, 'TransformStream'))({ transform, flush })
  }

  get readable() {
    return this.#stream.readable
  }

  get writable() {
    return this.#stream.writable
  }
}

class TextEncoderStream extends StreamPair {
  constructor() {
    let held = '' // the first half of a surrogate pair
    const emit = (text: string, output: Output) => text && output.enqueue(host.encode(wellFormed(text)))
    const transform = (chunk: unknown, output: Output) => {
      const text = `${held}${chunk}`
      held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : ''
      emit(text.slice(0, text.length - held.length), output)
    }
    super(transform, (output) => emit(held, output))
  }

  get encoding() {
    return 'utf-8'
  }
}

class TextDecoderStream extends StreamPair {
  #decoder: TextDecoder

  static {
    defineGetters(this.prototype, ['encoding', 'fatal', 'ignoreBOM'], (stream: TextDecoderStream) => stream.#decoder)
  }

  constructor(...settings: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...settings)
    const emit = (text: string, output: Output) => text && output.enqueue(text)
    super(
      (chunk, output) => emit(decoder.decode(bytesOf(chunk), { stream: true }), output),
      (output) => emit(decoder.decode(), output),
    )
    this.#decoder = decoder
  }
}

/** Gives its output when its input has ended: the natives keep no state. */
class WholeDataStream extends StreamPair {
  constructor(format: string, convert: (format: string, data: Uint8Array) => Uint8Array) {
    if (!/^(gzip|deflate|deflate-raw)$/.test(format))
      throw new TypeError(`The compression format "${format}" is not supported`)
    const pieces: Uint8Array[] = []
    const flush = (output: Output) => {
      const converted = convert(`${format}`, joined(pieces))
      if (converted.length) output.enqueue(converted)
    }
    super((chunk) => pieces.push(bytesOf(chunk).slice()), flush)
  }
}

class CompressionStream extends WholeDataStream {
  constructor(format: string) {
    super(format, (format, data) => host.compress(format, data, -1))
  }
}

class DecompressionStream extends WholeDataStream {
  constructor(format: string) {
    super(format, host.decompress)
  }
}

const transformsPart = named({ CompressionStream, DecompressionStream, TextDecoderStream, TextEncoderStream })
