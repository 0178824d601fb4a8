import Stream from 'node_modules/readable-stream/lib/stream.js'

const { Readable, Writable, Duplex } = Stream

// The library leaves out the adapters between Node's streams and the web's.

Readable.fromWeb = (stream: ReadableStream, options?: object) =>
  Readable.from(stream, { objectMode: false, ...options })

Readable.toWeb = (stream: AsyncIterable<unknown>) => (ReadableStream as any).from(stream)

Writable.fromWeb = (stream: WritableStream, options?: object) => {
  const writer = stream.getWriter()
  const tell = (work: Promise<void>, done: (error?: unknown) => void) => void work.then(() => done(), done)
  return new Writable({
    ...options,
    write: (chunk: unknown, _: unknown, done: () => void) => tell(writer.write(chunk), done),
    final: (done: () => void) => tell(writer.close(), done),
    destroy: (error: unknown, done: (error: unknown) => void) => tell(writer.abort(error), () => done(error)),
  })
}

Writable.toWeb = (stream: any) => {
  const ask = (method: string, ...args: unknown[]) =>
    new Promise<void>((resolve, reject) =>
      stream[method](...args, (error: unknown) => (error ? reject(error) : resolve())),
    )
  return new WritableStream({
    write: (chunk) => ask('write', chunk),
    close: () => ask('end'),
    abort: (why) => stream.destroy(why),
  })
}

Duplex.toWeb = (stream: any) => ({ readable: Readable.toWeb(stream), writable: Writable.toWeb(stream) })

Duplex.fromWeb = ({ readable, writable }: TransformStream) =>
  Duplex.from({ readable: Readable.fromWeb(readable), writable: Writable.fromWeb(writable) })

export default Stream
