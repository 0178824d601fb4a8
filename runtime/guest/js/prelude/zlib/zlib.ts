interface ZlibOptions {
  level?: number
  dictionary?: unknown
  info?: boolean
  maxOutputLength?: number
}

type Convert = (data: Uint8Array, options: ZlibOptions) => Uint8Array

const deflating =
  (format: string): Convert =>
  (data, options) =>
    host.compress(format, data, (options.level ?? -1) | 0)

const inflating =
  (format?: string): Convert =>
  (data) => {
    try {
      return host.decompress(format ?? (data[0] === 0x1f ? 'gzip' : 'deflate'), data)
    } catch (error: any) {
      throw Object.assign(new Error(error.message), {
        code: /EOF/.test(error.message) ? 'Z_BUF_ERROR' : 'Z_DATA_ERROR',
      })
    }
  }

const lacking =
  (name: string): Convert =>
  () => {
    throw unsupported(`zlib's ${name}`)
  }

const converters: Record<string, Convert> = {
  Gzip: deflating('gzip'),
  Deflate: deflating('deflate'),
  DeflateRaw: deflating('deflate-raw'),
  Gunzip: inflating('gzip'),
  Inflate: inflating('deflate'),
  InflateRaw: inflating('deflate-raw'),
  Unzip: inflating(),
  BrotliCompress: lacking('Brotli'),
  BrotliDecompress: lacking('Brotli'),
  ZstdCompress: lacking('Zstandard'),
  ZstdDecompress: lacking('Zstandard'),
}

const zlibConstants = {
  Z_NO_FLUSH: 0,
  Z_PARTIAL_FLUSH: 1,
  Z_SYNC_FLUSH: 2,
  Z_FULL_FLUSH: 3,
  Z_FINISH: 4,
  Z_OK: 0,
  Z_STREAM_END: 1,
  Z_NO_COMPRESSION: 0,
  Z_BEST_SPEED: 1,
  Z_BEST_COMPRESSION: 9,
  Z_DEFAULT_COMPRESSION: -1,
  Z_DEFAULT_STRATEGY: 0,
}

/** Makes node:zlib. Its streams give their output when their input has ended. */
function zlibPart({ Buffer, Transform }: NodeLibraries): object {
  const bytes = (data: unknown) => (typeof data === 'string' ? host.encode(wellFormed(data)) : bytesOf(data))
  const zlib: Record<string, unknown> = {
    ...zlibConstants,
    constants: zlibConstants,
    crc32: (data: unknown, start = 0) => host.crc32(bytes(data), start | 0) >>> 0,
  }
  for (const [name, convert] of Object.entries(converters)) {
    const sync = (data: unknown, options: ZlibOptions = {}) => {
      for (const option of ['dictionary', 'info'] as const)
        if (options[option]) throw unsupported(`zlib's option "${option}"`)
      const output = convert(bytes(data), options)
      if (output.length > (options.maxOutputLength ?? Infinity)) {
        throw Object.assign(new RangeError('The output is over maxOutputLength'), { code: 'ERR_BUFFER_TOO_LARGE' })
      }
      return Buffer.from(output.buffer)
    }
    const withCallback = (data: unknown, ...rest: any[]) => withNodeCallback(rest.pop(), () => sync(data, rest[0]))
    class Stream extends Transform {
      constructor(options?: ZlibOptions) {
        const pieces: Uint8Array[] = []
        super({
          transform: (chunk: Uint8Array, _: unknown, next: () => void) => (pieces.push(new Uint8Array(chunk)), next()),
          flush: (done: Function) => withCallback(joined(pieces), options, done),
        })
      }

      flush(): never {
        throw unsupported('Flushing a zlib stream before its end')
      }

      close(): void {
        this.destroy()
      }
    }
    const method = name[0].toLowerCase() + name.slice(1)
    const create = (options?: ZlibOptions) => new Stream(options)
    Object.assign(zlib, { [name]: Stream, [`create${name}`]: create, [method]: withCallback, [`${method}Sync`]: sync })
  }
  return zlib
}
