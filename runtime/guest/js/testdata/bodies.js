// Streams, bodies, Blob and FormData. Each case runs both as an export and in Node, whose answers are the reference.
const failure = (promise) =>
  promise.then(
    () => 'no error',
    (error) => error.name,
  )
const utf8 = (text) => new TextEncoder().encode(text)
const streamOf = (...chunks) =>
  new ReadableStream({ start: (out) => (chunks.forEach((chunk) => out.enqueue(chunk)), out.close()) })
const all = async (iterable, items = []) => {
  for await (const item of iterable) items.push(item)
  return items
}

const cases = {
  passedOn: async () => {
    const first = new Response('é', { status: 201, statusText: 'Made', headers: { a: 'b' } })
    const second = new Response(first.body, first)
    const request = new Request(
      'https://b.example',
      new Request('https://a.example', { method: 'PUT', body: 'sent', headers: { c: 'd' } }),
    )
    return [
      second.status,
      second.statusText,
      [...second.headers],
      await second.text(),
      first.bodyUsed,
      request.url,
      request.method,
      [...request.headers],
      await request.text(),
    ]
  },
  usedUp: async () => {
    const [read, locked, cancelled] = [new Response('a'), new Response('a'), new Response('a')]
    await read.text()
    locked.body.getReader()
    await cancelled.body.cancel()
    return [
      read.body.locked,
      locked.bodyUsed,
      await failure(locked.text()),
      cancelled.bodyUsed,
      await failure(cancelled.text()),
      new Response().body,
      JSON.stringify(read),
    ]
  },
  cloned: async () => {
    const response = new Response(streamOf(utf8('a'), utf8('b')))
    const copy = response.clone()
    return [
      await response.text(),
      await copy.text(),
      await failure(new Response(streamOf('text')).text()),
      Response.error().type,
    ]
  },
  piped: async () => {
    const text = streamOf('a\ud83d', '\ude00'.padEnd(999, 'é')).pipeThrough(new TextEncoderStream())
    const inflated = text.pipeThrough(new CompressionStream('gzip')).pipeThrough(new DecompressionStream('gzip'))
    const broken = streamOf(utf8('no gzip at all')).pipeThrough(new DecompressionStream('gzip'))
    return [
      (await all(inflated.pipeThrough(new TextDecoderStream()))).join(''),
      (await failure(all(broken))) !== 'no error',
    ]
  },
  byob: async () => [...(await new Blob(['abc']).stream().getReader({ mode: 'byob' }).read(new Uint8Array(2))).value],
  blob: async () => {
    const blob = new Blob(['é', new Uint8Array([33]), new Blob(['b'])], { type: 'Text/Plain' })
    const file = new File([blob], 'a.txt', { lastModified: 5 })
    return [
      blob.size,
      blob.type,
      await blob.slice(-2).text(),
      `${file}`,
      file.name,
      file.lastModified,
      [...new Response(blob).headers],
      (await new Response('a').blob()).type,
    ]
  },
  form: async () => {
    const form = new FormData()
    form.append('a"é', 'two\nlines')
    form.append('file', new Blob([new Uint8Array([0, 13, 10, 255])], { type: 'image/png' }), 'é.png')
    form.append('a', 1)
    const back = await new Response(form).formData()
    const file = back.get('file')
    const encoded = await new Response(new URLSearchParams('a=1&a=é')).formData()
    return [
      [...back.keys()],
      back.get('a"é'),
      file.name,
      file.type,
      [...new Uint8Array(await file.arrayBuffer())],
      [...encoded],
      await failure(new Response('a').formData()),
    ]
  },
  dataURL: async () => [
    await (await fetch('data:text/plain;base64,w6k=')).text(),
    await (await fetch('data:,a%20b')).text(),
  ],
  messages: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel()
      port1.postMessage(new Map([[1, 2]]))
      port2.onmessage = ({ data }) => (resolve([[...data], new CustomEvent('a', { detail: 1 }).detail]), port2.close())
    }),
  atomics: () => {
    const counters = new Int32Array(new SharedArrayBuffer(8))
    return [Atomics.add(counters, 1, 5), Atomics.compareExchange(counters, 1, 5, 7), Atomics.load(counters, 1)]
  },
}

export default async function run(inputs) {
  const results = {}
  for (const [name, work] of Object.entries(cases)) results[name] = await work(inputs)
  return results
}
