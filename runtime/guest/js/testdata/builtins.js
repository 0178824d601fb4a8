// Node's modules. Each case runs both as an export and in Node, whose answers are the reference.
import assert from 'node:assert'
import { AsyncLocalStorage } from 'node:async_hooks'
import EventEmitter, { on, once } from 'events'
import { isIP } from 'node:net'
import path from 'path'
import querystring from 'node:querystring'
import { PassThrough, Readable, Transform, Writable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { StringDecoder } from 'node:string_decoder'
import { setTimeout as sleep } from 'node:timers/promises'
import url from 'node:url'
import util from 'node:util'
import zlib from 'node:zlib'

const attempt = (work) => {
  try {
    return work() ?? 'no error'
  } catch (error) {
    return error.code ?? error.name
  }
}
const encodings = ['utf8', 'hex', 'base64', 'base64url', 'latin1', 'ascii', 'utf16le', 'UTF-8']

const cases = {
  bufferText: () =>
    encodings.map((encoding) => Buffer.from([0xef, 0xbb, 0xbf, 0xfb, 0xff, 0x3e, 0x61, 0]).toString(encoding)),
  bufferBytes: () =>
    encodings.map((encoding) =>
      ['é\ud800', 'a1b2c', '-_8', 'w6k=\nw6k', ' Y Q ', 'ÿ€\0', 'A1B2', ''].map((text) => [...Buffer.from(text, encoding)]),
    ),
  bufferSearch: () => {
    const buffer = Buffer.from('--a-é--b--')
    const sought = ['--', '--b', '-é', '--c', '', 45, Buffer.from('b--'), new Uint8Array([45, 45, 45])]
    return sought.map((value) => [undefined, 1, -3, -99, 99, 1.5].map((from) => [buffer.indexOf(value, from), buffer.includes(value, from)]))
  },
  buffer: () => {
    const buffer = Buffer.alloc(8, '-_8', 'base64url')
    buffer.writeUInt32BE(0xdeadbeef, 2)
    const shared = Buffer.from(buffer.buffer, buffer.byteOffset, 4)
    shared[0] = 1
    return [
      buffer,
      buffer.toString('hex', 2, 5),
      buffer.indexOf('vu8', 0, 'base64url'),
      Buffer.byteLength('é😀'),
      Buffer.isBuffer(buffer.subarray(1)),
      Buffer.concat([shared, Buffer.from('é')], 5),
      Buffer.from(new Uint16Array([257])),
    ]
  },
  events: async () => {
    const emitter = new EventEmitter()
    const [first, rest] = [once(emitter, 'a'), on(emitter, 'a')]
    emitter.emit('a', 1, 2)
    emitter.emit('a', 3)
    return [
      await first,
      (await rest.next()).value,
      (await rest.next()).value,
      attempt(() => new EventEmitter().emit('error', new RangeError())),
    ]
  },
  streams: async () => {
    const [upper, out] = [
      new Transform({ transform: (chunk, _, next) => next(null, `${chunk}`.toUpperCase()) }),
      new PassThrough(),
    ]
    const [result] = await Promise.all([
      text(out),
      pipeline(Readable.from(['a', 'é']), upper, zlib.createGzip(), zlib.createGunzip(), out),
    ])
    const written = []
    await new Response('web').body.pipeTo(
      Writable.toWeb(new Writable({ write: (chunk, _, next) => (written.push(`${chunk}`), next()) })),
    )
    return [
      result,
      written,
      await text(Readable.fromWeb(new Response('é').body)),
      await new Response(Readable.toWeb(Readable.from([Buffer.from('b')]))).text(),
    ]
  },
  zlib: async () => [
    zlib.gunzipSync(Buffer.from('H4sIAAAAAAAAA0tMSgYAwkEkNQMAAAA=', 'base64')).toString(),
    zlib.unzipSync(zlib.deflateSync('é')).toString(),
    `${await util.promisify(zlib.inflateRaw)(zlib.deflateRawSync('b', { level: 9 }))}`,
    attempt(() => zlib.gunzipSync('not gzip at all')),
    zlib.crc32('é'),
  ],
  util: () => [
    util.format('%s %d %j %o', 'a', '5', { b: 1 }, 'c', [1]),
    util.inspect({ a: new Map([[1, { b: [2n] }]]), c: Buffer.from('a'), d: new Date(0) }),
    [new Date(), new Error(), /a/, new Uint8Array(), Promise.resolve(), Object(1)].map((value) =>
      ['isDate', 'isNativeError', 'isRegExp', 'isTypedArray', 'isPromise', 'isBoxedPrimitive'].filter((name) =>
        util.types[name](value),
      ),
    ),
    [
      [new Set([{ a: 1 }]), new Set([{ a: 1 }])],
      [new Map([[1, 2]]), new Map()],
      [{ a: undefined }, {}],
      [[NaN], [NaN]],
      [new Date(1), new Date(2)],
    ].map((pair) => util.isDeepStrictEqual(...pair)),
  ],
  assert: () =>
    [
      () => assert(0),
      () => assert.deepEqual({ a: 1 }, { a: '1' }),
      () => assert.strict.deepEqual(new Set([1]), new Set([2])),
      () => assert.throws(() => JSON.parse('{')),
    ].map(attempt),
  names: () => [
    path.join('/a', '../b\\c', './d.ts'),
    path.parse('/a/b.tar.gz'),
    path.relative('/a/b', '/a/c'),
    ['a=1&a=%C3%A9+b&c', '?a==1&&=&a=%zz%E9&__proto__=1', 'é=%2B+€', 'a&'.repeat(1001), '', 7].map((text) => querystring.parse(text)),
    querystring.parse('a:1;b:2+3', ';', ':'),
    querystring.stringify({ a: [1, 'é'], "!'()*~ +": [1e21, NaN, null, true, 2n, {}], none: [] }),
    querystring.encode({ a: 1, b: ' ' }, ';', ':', { encodeURIComponent: (text) => `<${text}>` }),
    { ...url.parse('https://a:b@example.com:8/c?d=1#e', true) },
    url.resolve('https://example.com/a/b', '../c'),
    ['1.2.3.4', '1.2.3.256', '::1', 'a'].map(isIP),
  ],
  stringDecoder: () => {
    const decoder = new StringDecoder('utf8')
    return [...Buffer.from('é€')].map((byte) => decoder.write(Buffer.of(byte)))
  },
  asyncContext: async () => {
    const storage = new AsyncLocalStorage()
    async function* later(ms) {
      yield await sleep(ms).then(() => storage.getStore())
    }
    const work = async (ms) => {
      for await (const seen of later(ms))
        return [seen, storage.getStore(), await new Promise((resolve) => setTimeout(() => resolve(storage.getStore())))]
    }
    return [await Promise.all([storage.run('slow', work, 5), storage.run('fast', work, 1)]), storage.getStore()]
  },
  timers: async () => {
    const fired = []
    const [first] = [1, 2].map((n) => setTimeout(() => fired.push(n), 1).unref())
    clearTimeout(+setTimeout(() => fired.push('cleared')))
    first.refresh()
    return sleep(20, fired)
  },
  process: () =>
    new Promise((resolve) =>
      process.nextTick((...args) => resolve([args, typeof process.hrtime.bigint(), process.env.NONE]), 1, 2),
    ),
}

export default async function run(inputs) {
  const results = {}
  for (const [name, work] of Object.entries(cases)) results[name] = await work(inputs)
  return results
}
