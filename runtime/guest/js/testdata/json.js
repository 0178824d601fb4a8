// Holds JSON.parse and JSON.stringify against themselves with a reviver or a replacer, which QuickJS's own code serves.
import { below, pick } from './random.js'

const same = (_, value) => value
const long = 'l'.repeat(600)

const texts = ['', 'a', 'toJSON', '__proto__', '0', '17', '4294967294', '007', 'é', '€', '😀', '\ud83d', '\ude00x', '"',
  '\\', '/', '\b\f\n\r\t\0\x1f\x7f', '\u2028', 'sixteen letters!', 'seventeen letters', 'a": 1', long.slice(1, 590)]
const numbers = ['0', '-0', '-0.0', '1', '-1', '10', '1.0', '1.5', '0.1', '0.30000000000000004', '2147483647',
  '2147483648', '-2147483649', '123456789012345', '9007199254740993', '1e21', '1E-7', '1e999', '5e-324', '19.99']
const space = () => pick('', '', '', ' ', '\n\t', '\r\n  ')
const escaped = (text) => text.replace(/[^]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`)
const quoted = (text = pick(...texts)) => (below(5) ? JSON.stringify(text, same) : `"${escaped(text)}"`)
const several = (make) => Array.from({ length: below(5) }, make)

function document(depth) {
  const kind = below(depth ? 7 : 4)
  if (kind < 4) return [quoted(), pick(...numbers), `${below(1e6)}.${below(1e6)}`, pick('true', 'false', 'null')][kind]
  if (kind === 4) return `[${space()}${several(() => space() + document(depth - 1) + space())}]`
  const name = () => quoted(below(3) ? `key${below(20)}` : undefined)
  return `{${space()}${several(() => `${space()}${name()}${space()}:${space()}${document(depth - 1)}`)}}`
}

function damaged(text) {
  const at = below(text.length + 1)
  return text.slice(0, at) + pick('', '', ...'"\\,:{}[]0.-+e \x01\0tx') + text.slice(at + below(2))
}

class Point { x = 1 }
class Wrapped { toJSON() { return 'wrapped' } }
const odd = [
  () => undefined, () => NaN, () => -Infinity, () => Symbol(), () => same, () => new Date(0), () => new Point(),
  () => new Wrapped(), () => [1, , 3], () => Object.assign([1], { length: 3 }), () => new Map(), () => Object('s'),
  () => ({ get a() { return 1 } }), () => ({ [Symbol()]: 1, b: 2 }), () => new Proxy({ a: 1 }, {}), () => 1n, () => Math,
  () => Object.defineProperty({ a: 1 }, 'b', { value: 2 }), () => Object.create(null), () => Object.create({ a: 1 }),
  () => Object.create(new Proxy({}, { get: () => () => 'proxied' })), () => long + '\ud83d' + ('\ude00' + long),
  () => long + pick(...texts), () => new Uint8Array(2), () => JSON.rawJSON?.('1.0'), () => ('€' + long).slice(0, 590),
  () => { const o = { a: 1, b: 2, c: 3 }; delete o.b; return o }, () => { const o = {}; return (o.o = o) },
]

function outcome(work) {
  try {
    return JSON.stringify([work()], (_, v) => (Object.is(v, -0) || v === Infinity ? `${1 / v} ${v}` : v))
  } catch (error) {
    return `${error}`
  }
}

export default function ({ request }) {
  if (request.json === null) return Array.from({ length: 150 }, () => `{"padding":"${long}","value":${document(3)}}`)
  const differences = []
  const compare = (subject, quick, plain) => outcome(quick) === outcome(plain) || differences.push([subject, outcome(quick)])
  compare('the request', () => JSON.stringify([request.json]), () => JSON.stringify([JSON.parse(request.body, same)], same))
  for (let i = 0; i < request.json.rounds; i++) {
    for (const text of [document(3), damaged(document(2))]) compare(text, () => JSON.parse(text), () => JSON.parse(text, same))
    const value = { before: JSON.parse(document(3)), list: several(() => (below(3) ? 1.25 : pick(...odd)())), last: odd[i]?.() }
    const spaces = pick(0, 1, 2, 10, 11, -1, 2.5, '\t')
    compare(spaces, () => JSON.stringify(value, null, spaces), () => JSON.stringify(value, same, spaces))
    compare(i, () => JSON.stringify(value), () => JSON.stringify(value, same))
  }
  if (request.json.rounds) {
    const deep = '['.repeat(300) + ']'.repeat(300), unread = JSON.parse(request.body)
    compare('deep', () => JSON.stringify(JSON.parse(deep)), () => deep)
    Array.prototype.toJSON = () => 'an array'
    if (JSON.stringify([1]) !== '"an array"' || JSON.stringify(unread.list) !== '"an array"') differences.push('toJSON')
    delete Array.prototype.toJSON
  }
  return differences
}
