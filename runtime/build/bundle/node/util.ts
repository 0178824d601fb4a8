import inspection from 'node_modules/node-inspect-extracted/dist/inspect.js'
import { isDeepEqual, tagOf } from './equal'
import { lacking } from './shared'

const { inspect, format, formatWithOptions, stripVTControlCharacters } = inspection

const types: Record<string, (value: any) => boolean> = {
  isArrayBufferView: ArrayBuffer.isView,
  isNativeError: (value) => tagOf(value) === 'Error',
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  isAnyArrayBuffer: (value) => /^(Shared)?ArrayBuffer$/.test(tagOf(value)),
  isAsyncFunction: (value) => /^Async(Generator)?Function$/.test(tagOf(value)),
  isGeneratorFunction: (value) => /^(Async)?GeneratorFunction$/.test(tagOf(value)),
  isGeneratorObject: (value) => /^(Async)?Generator$/.test(tagOf(value)),
  isArgumentsObject: (value) => tagOf(value) === 'Arguments',
  isModuleNamespaceObject: (value) => tagOf(value) === 'Module',
  isBoxedPrimitive: (value) => boxes.some((box) => types[`is${box}Object`](value)),
  isExternal: () => false,
  ...lacking('util.types', ['isProxy']),
}
const boxes = ['Number', 'String', 'Boolean', 'BigInt', 'Symbol']
for (const box of boxes) types[`is${box}Object`] = (value) => typeof value === 'object' && tagOf(value) === box
for (const tag of `ArrayBuffer,BigInt64Array,BigUint64Array,CryptoKey,DataView,Date,Float32Array,Float64Array,Int16Array,
  Int32Array,Int8Array,KeyObject,Map,Map Iterator,Promise,RegExp,Set,Set Iterator,SharedArrayBuffer,Uint16Array,Uint32Array,
  Uint8Array,Uint8ClampedArray,WeakMap,WeakSet`.split(/,\s*/)) {
  types[`is${tag.replace(' ', '')}`] = (value) => tagOf(value) === tag
}

const custom = Symbol.for('nodejs.util.promisify.custom')

function promisify(original: any): Function {
  if (typeof original !== 'function') throw new TypeError('promisify needs a function')
  if (original === setTimeout)
    return (ms: number, value: unknown) => new Promise((resolve) => setTimeout(resolve, ms, value))
  function promised(this: unknown, ...args: unknown[]) {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)))
    })
  }
  return original[custom] ?? promised
}
promisify.custom = custom

function callbackify(original: (...args: unknown[]) => Promise<unknown>): Function {
  return function (this: unknown, ...args: any[]) {
    const callback = args.pop()
    const answer = (...outcome: unknown[]) => queueMicrotask(() => callback.apply(this, outcome))
    original.apply(this, args).then(
      (value) => answer(null, value),
      (error) => answer(error || new Error('Rejected with a falsy value')),
    )
  }
}

function inherits(child: Function, parent: Function): void {
  Object.defineProperty(child, 'super_', { value: parent, writable: true, configurable: true })
  Object.setPrototypeOf(child.prototype, parent.prototype)
}

function debuglog(section: string): Function {
  const enabled = (process.env.NODE_DEBUG ?? '').toLowerCase().split(',').includes(section.toLowerCase())
  return Object.assign(
    (...args: unknown[]) => void (enabled && console.log(`${section.toUpperCase()}: ${format(...args)}`)),
    { enabled },
  )
}

export default {
  inspect,
  format,
  formatWithOptions,
  stripVTControlCharacters,
  types,
  promisify,
  callbackify,
  inherits,
  debuglog,
  TextEncoder,
  TextDecoder,
  deprecate: (original: Function) => original,
  isDeepStrictEqual: (a: unknown, b: unknown) => isDeepEqual(a, b, true),
  toUSVString: (text: unknown) => `${text}`.toWellFormed(),
  isArray: Array.isArray,
  _extend: Object.assign,
  ...lacking('util', [
    'MIMEType',
    'MIMEParams',
    'aborted',
    'getSystemErrorMap',
    'getSystemErrorName',
    'parseArgs',
    'parseEnv',
    'styleText',
  ]),
}
