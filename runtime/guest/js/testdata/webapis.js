// Each case runs both as an export and in Node, whose answers are the reference.
const hex = (buffer) => [...new Uint8Array(buffer)].map((byte) => byte.toString(16).padStart(2, '0')).join('')
const bytes = (...values) => new Uint8Array(values)
const utf8 = (text) => new TextEncoder().encode(text)
const parts = (u) => [u.href, u.origin, u.protocol, u.username, u.password, u.host, u.hostname, u.port, u.pathname, u.search, u.hash]
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
const hmacKey = (hash, usages) => crypto.subtle.importKey('raw', utf8('key'), { name: 'HMAC', hash }, false, usages)
const attempt = (work) => {
  try {
    return work()
  } catch (error) {
    return error.name
  }
}

const cases = {
  urlParsing: () =>
    [
      ['HTTPS://User:p%40ss@EXAMPLE.com:443/a/./b/../c d?q=é #x y'], ['http://bücher.example:8080'], ['http://0x7f.1/'],
      ['http://[2001:db8:0:0::1]/'], ['../x?y', 'https://a.example/b/c/d'], ['//b.example', 'https://a.example'],
      ['mailto:a@example.com'], ['https:\\\\a.example\\b'], ['file:///a/b'], ['blob:https://a.example/1'],
      ['https://a.example/?#'], ['/relative'], ['https://a b/'], ['https://a.example:99999'], ['https://a.example', ''],
    ].map((args) => attempt(() => parts(new URL(...args)))),
  urlSetters: () => {
    const u = new URL('https://a.example/p?a=1')
    const edits = { protocol: 'http', username: 'a@b', password: ':', hostname: 'B.example', port: '81x', pathname: 'x y', search: 'b=2 3', hash: 'h', host: 'c.example:80', href: 'ws://d.example/?z=1' }
    return [Object.entries(edits).map(([name, value]) => ((u[name] = value), [u.href, `${u.searchParams}`])), attempt(() => (u.href = 'x')), JSON.stringify(u), URL.canParse('x')]
  },
  searchParams: () => {
    const u = new URL('https://a.example/?b=1&a=%zz+%C3%A9%FF&b=2&&c&=d=e')
    const p = u.searchParams
    const read = [[...p], p.size, p.get('b'), p.getAll('b'), p.get('none'), p.has('b', '2'), p.has('b', '3'), [...p.keys()], [...p.values()]]
    p.set('b', "!'()*~ &😀\ud800")
    p.append('a', 5)
    p.delete('c')
    p.sort()
    const edited = u.href
    for (const name of [...p.keys()]) p.delete(name)
    return [read, edited, u.href, `${new URLSearchParams({ a: 1 })}`, `${new URLSearchParams(new Map([['x', 'y']]))}`, attempt(() => new URLSearchParams([['a']]))]
  },
  headers: () => {
    const h = new Headers([['B', ' 1 '], ['a', '2'], ['b', '3'], ['Set-Cookie', 'x'], ['set-cookie', 'y']])
    const read = [[...h], h.get('B'), h.get('none'), h.has('A'), h.getSetCookie(), Object.fromEntries(new Headers(h))]
    h.set('b', '4')
    h.delete('A')
    return [read, [...h], attempt(() => h.set('a b', '')), attempt(() => h.set('a', 'x\r\ny')), `${h}`]
  },
  textEncoder: () => [[...utf8('aé€😀\ud800\0')], [...utf8()], [0, 2, 3, 6, 7].map((n) => new TextEncoder().encodeInto('aé😀', new Uint8Array(n)))],
  textDecoder: () => {
    const decoder = new TextDecoder()
    return [
      decoder.decode(bytes(0xef, 0xbb, 0xbf, 97, 0, 0xf0, 0x9f, 98, 0xff, 0xed, 0xa0, 0x80)),
      decoder.decode(utf8('abcd').subarray(1, 3)), decoder.decode(utf8('é').buffer), decoder.decode(),
      [...utf8('é😀')].map((byte) => decoder.decode(bytes(byte), { stream: true })),
      new TextDecoder('utf8', { ignoreBOM: true }).decode(bytes(0xef, 0xbb, 0xbf)),
      attempt(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes(0xff))),
      new TextDecoder('utf-8', { fatal: true }).decode(utf8('\ufffd')),
      new TextDecoder('iso-8859-2').decode(bytes(0x81, 0xb1)), new TextDecoder().decode(bytes(0xf0, 65), { stream: true }),
      new TextDecoder('latin1').decode(bytes(0xe9)), new TextDecoder('LATIN1').encoding,
      new TextDecoder('utf-16le').decode(bytes(0xff, 0xfe, 97, 0)), new TextDecoder('shift_jis').decode(bytes(0x82, 0xa0)),
      attempt(() => new TextDecoder('none')), attempt(() => decoder.decode('text')),
    ]
  },
  base64: () => [btoa('aé'), atob('Y Q=='), attempt(() => btoa('€')), attempt(() => atob('!'))],
  structuredClone: () => {
    const shared = { a: 1 }
    const from = { shared, again: shared, date: new Date(5), re: /a/g, map: new Map([[shared, new Set([1n])]]), view: new Uint16Array([1, 2, 3]).subarray(1), error: new RangeError('x', { cause: 2 }), holes: [, 1], get read() { return 3 } }
    from.self = from
    const to = structuredClone(from)
    return [
      to.self === to, to.shared !== shared, to.again === to.shared, +to.date, `${to.re}`, to.map.get(to.shared).has(1n), [...to.view], to.view.byteOffset,
      to.error instanceof RangeError, to.error.message, to.error.cause, 0 in to.holes, to.read, structuredClone(new DataView(new ArrayBuffer(2))).byteLength,
      [() => 1, Symbol(), new WeakMap(), Promise.resolve()].map((value) => attempt(() => structuredClone({ value }))),
    ]
  },
  digests: () => Promise.all(['SHA-1', 'sha-256', { name: 'SHA-384' }, 'SHA-512', 'MD5'].map((hash) => crypto.subtle.digest(hash, utf8('xabc').subarray(1)).then(hex, (e) => e.name))),
  emptyDigest: () => crypto.subtle.digest('SHA-256', new ArrayBuffer(0)).then(hex),
  hmac: async () => {
    const key = await hmacKey('SHA-256', ['sign', 'verify'])
    const mac = await crypto.subtle.sign('HMAC', key, utf8('text'))
    const verdicts = [mac, mac.slice(1), mac.slice(0, 8), new Uint8Array(32), bytes()].map((given) => crypto.subtle.verify('HMAC', key, given, utf8('text')))
    const misuses = [crypto.subtle.sign('HMAC', await hmacKey({ name: 'SHA-1' }, ['verify']), mac)].map((p) => p.catch((e) => e.name))
    return [hex(mac), key.algorithm.hash, key.algorithm.length, await Promise.all([...verdicts, ...misuses])]
  },
  randomness: () => {
    const draws = Array.from({ length: 4000 }, Math.random)
    return [
      /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
      crypto.getRandomValues(new BigUint64Array(2)).every(Boolean),
      [new Float32Array(1), new Uint8Array(65537)].map((array) => attempt(() => crypto.getRandomValues(array))),
      new Set(draws).size, [...new Set(draws.map((draw) => Math.floor(draw * 10)))].sort(),
    ]
  },
  timers: async () => {
    const order = []
    const cancelled = setTimeout(() => order.push('cancelled'))
    setTimeout((name) => (order.push(name), queueMicrotask(() => order.push('its job'))), 0, 'first')
    setTimeout(() => order.push('second'))
    queueMicrotask(() => order.push('job'))
    clearTimeout(cancelled)
    await new Promise((resolve) => {
      const every = setInterval(() => order.push('tick') >= 6 && resolve(clearInterval(every)), 2)
    })
    const [began, beganAt] = [performance.now(), Date.now()]
    await sleep(20)
    return [order, performance.now() - began >= 18, Date.now() - beganAt >= 18, Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 5000]
  },
  abort: async () => {
    const controller = new AbortController()
    const any = AbortSignal.any([controller.signal])
    const heard = []
    controller.signal.onabort = (event) => heard.push(event.type)
    any.addEventListener('abort', () => heard.push(any.reason.name), { once: true })
    controller.abort()
    controller.abort()
    const timeout = AbortSignal.timeout(1)
    await sleep(10)
    return [heard.sort(), timeout.reason.name, attempt(() => any.throwIfAborted()), AbortSignal.abort('why').reason]
  },
  request: async () => {
    const form = new Request('https://a.example/ x', { method: 'post', body: new URLSearchParams({ a: 'b c' }), headers: { A: '1' } })
    const copy = form.clone()
    return [
      form.url, form.method, form.redirect, [...form.headers], await form.text(), form.bodyUsed, await form.text().catch((e) => e.name),
      await new Request(copy, { method: 'PUT' }).text(), attempt(() => new Request('https://a.example', { body: 'x' })), attempt(() => new Request('/x')),
    ]
  },
  response: async () => {
    const json = Response.json({ a: 'é' }, { status: 404, statusText: 'Gone' })
    return [
      json.ok, json.status, json.statusText, [...json.headers], hex(await json.clone().arrayBuffer()), await json.json(),
      await new Response(bytes(0xef, 0xbb, 0xbf, 49)).json(), await new Response().text(), [...new Response('x').headers],
      attempt(() => new Response('', { status: 99 })), await new Response('{').json().catch((e) => e.name),
    ]
  },
}

export default async function run() {
  const results = {}
  for (const [name, work] of Object.entries(cases)) results[name] = await work()
  return results
}
