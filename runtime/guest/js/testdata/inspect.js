// Logs each value twice: as it is, and behind a proxy, which only the prelude's own code can show.
import { below, pick } from './random.js'

const name = () => pick('a', 'B_$9', '$', '9a', 'a-b', '', 'é', '@', '`', '[', '"', '__proto__', 'constructor')
const leaf = () => pick(0, -7, 1.5, 1e21, 0.5 - 0.5, true, null, '', 'a, "b": [c}\\', '€😀\n', [], {})
const odd = () => pick(undefined, NaN, -0, -Infinity, 1n, Symbol('s'), new Date(0), new (class Named {})(), [, 1], () => 1, { 7: 1 })
const some = (make) => Array.from({ length: below(4) }, make)
const list = (depth) => (below(2) ? some(() => value(depth)) : Object.fromEntries(some(() => [name(), value(depth)])))
const value = (depth) => (depth && below(5) ? list(depth - 1) : below(30) ? leaf() : odd())

export default function ({ request }) {
  const many = (length) => Array.from({ length }, (_, i) => [`k${i}`, [i]])
  const long = [100, 101].flatMap((length) => [many(length), { in: Object.fromEntries(many(length)), after: 1 }])
  for (const shown of request.json ? [request.json] : [...long, ...Array.from({ length: 200 }, () => list(below(7)))]) {
    console.log(shown)
    console.log(new Proxy(shown, {}))
  }
}
