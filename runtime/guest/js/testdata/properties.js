// Shows what tune's fast paths for functions, new properties and regular expressions could get wrong.
function attempt(work) {
  try {
    return work()
  } catch (error) {
    return error.name
  }
}
const shown = (o) => Reflect.ownKeys(o).map((key) => {
  const { value, ...rest } = Object.getOwnPropertyDescriptor(o, key)
  return [String(key), typeof value === 'object' ? value?.constructor === o : value, rest]
})

function functions() {
  const make = (n) => [
    () => n, async (a, b) => n, function (a, b, c) { return n }, function named(a = 1) { return n }, async function (a) {},
    function* (a) {}, async function* () {}, { method(a) { return n } }.method, { 7() { return n } }[7], class {},
  ]
  // A change to one must not reach the others that have its shape.
  for (const f of make(1)) {
    delete f.length
    Object.defineProperty(f, 'name', { value: 'changed', enumerable: true })
    Object.freeze(Object.setPrototypeOf(Object.assign(f, { extra: 1 }), null))
  }
  // These are cycles, and so many that they are collected.
  for (let i = 0; i < 60_000; i++) make(i)[2].prototype
  return make(2).map((f) => [shown(f), f.constructor.name, attempt(() => f()) === 2, attempt(() => new f() instanceof f)])
}

function properties() {
  const asResultOf = (target) => {
    const source = Object.assign([1, 2, 3], { constructor: { [Symbol.species]: function () { return target } } })
    return [attempt(() => source.filter(() => true) === target), shown(target)]
  }
  const fixedLength = Object.defineProperty([9], 'length', { writable: false })
  const targets = [[], [9], [, , 9], {}, { 1: 9 }, fixedLength, Object.preventExtensions([]), Object.preventExtensions({}),
    Object.freeze({ 0: 9 }), new Uint8Array(2), new String('a'), new Proxy([], {}), (function () { return arguments })(9)]
  return [targets.map(asResultOf), shown({ a: 1, ['a']: 2, get b() { return 1 }, ['b']: 3, 0: 4, __proto__: { set c(_) {} }, c: 5 })]
}

function replacing() {
  const recompiled = /a/g
  const results = [
    attempt(() => 'aa'.replace(Object.freeze(/a/g), 'b')), 'aa'.replace(Object.freeze(/a/), 'b'),
    attempt(() => 'aa'.replace(Object.assign(/a/, { lastIndex: Symbol() }), 'b')), attempt(() => 'aa'.replace(/a/g, Symbol)),
    'aba'.replace(recompiled, (found) => (recompiled.compile('b', 'g'), found.toUpperCase())),
    'ab'.replace(/(?<n>a)/, (...args) => args.at(-1).n + args.length), 'aa'.replace(/a/g), /1/g[Symbol.replace](121, 'x'),
  ]
  for (const name of ['exec', 'flags', 'global']) {
    const first = Object.getOwnPropertyDescriptor(RegExp.prototype, name)
    for (const other of [{ value: () => null }, { value: '' }, { get: () => () => null }, { get: undefined }, { value: RegExp.prototype.test }]) {
      Object.defineProperty(RegExp.prototype, name, other)
      // With some of these, a global search would never end.
      results.push(attempt(() => (name === 'exec' ? /a/ : /a/g)[Symbol.replace]('aa', 'b')))
    }
    Object.defineProperty(RegExp.prototype, name, first)
  }
  return results
}

function flags() {
  const results = ['', ...'dgimsuvy', 'ysimgdu', 'vgd'].map((letters) => new RegExp('(?<n>a)', letters).flags)
  const proto = RegExp.prototype
  results.push(proto.flags, Object.defineProperty(/a/, 'global', { value: 1 }).flags)
  results.push(new (class extends RegExp { get sticky() { return true } })('a').flags)
  for (const name of ['global', 'dotAll', 'hasIndices']) {
    const first = Object.getOwnPropertyDescriptor(proto, name)
    for (const other of [{ value: 1 }, { get: () => 1 }, { get: undefined }, Object.getOwnPropertyDescriptor(proto, 'multiline')]) {
      Object.defineProperty(proto, name, other)
      results.push(/a/m.flags, /a/dgs.flags)
    }
    Object.defineProperty(proto, name, first)
    results.push(/a/dgs.flags)
  }
  delete proto.ignoreCase
  return [...results, /a/gi.flags]
}

export default () => [functions(), properties(), replacing(), flags()]
