import { Buffer } from 'node:buffer'

async function buffer(stream: AsyncIterable<unknown>) {
  const pieces = []
  for await (const chunk of stream) pieces.push(Buffer.from(chunk))
  return Buffer.concat(pieces)
}

const text = async (stream: AsyncIterable<unknown>) => new TextDecoder().decode(await buffer(stream))

export default {
  buffer,
  text,
  json: async (stream: AsyncIterable<unknown>) => JSON.parse(await text(stream)),
  blob: async (stream: AsyncIterable<unknown>) => new Blob([await buffer(stream)]),
  arrayBuffer: async (stream: AsyncIterable<unknown>) => new Uint8Array(await buffer(stream)).buffer,
}
