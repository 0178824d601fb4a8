/** Supabase's client will not start without this name, though it seldom opens one. */
class WebSocket {
  constructor() {
    throw unsupported('WebSocket')
  }
}

const globals = {
  ...named({
    AbortController,
    AbortSignal,
    Crypto,
    Event,
    EventTarget,
    Performance,
    TextDecoder,
    TextEncoder,
    URL,
    URLSearchParams,
    WebSocket,
  }),
  console,
  crypto,
  performance,
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: clearTimeout,
  navigator: { userAgent: 'Hookwell', platform: '', language: 'en-US', languages: ['en-US'], hardwareConcurrency: 1 },
  reportError: (error: unknown) => console.error(error),
  self: globalThis,
  __hookwell: runtime,
}
for (const [name, value] of Object.entries(globals)) define(globalThis, name, value, false)
Math.random = random

const globalsOfParts: { [Name in keyof Parts]?: (keyof Parts[Name])[] } = {
  atomics: ['Atomics'],
  blob: ['Blob', 'File', 'FileReader', 'FormData'],
  clone: ['structuredClone'],
  fetch: ['fetch', 'Headers', 'Request', 'Response'],
  intl: ['Intl'],
  messaging: ['CustomEvent', 'ErrorEvent', 'MessageChannel', 'MessageEvent', 'MessagePort', 'PromiseRejectionEvent'],
  process: ['process'],
  subtle: ['CryptoKey', 'SubtleCrypto'],
}
for (const [owner, names] of Object.entries(globalsOfParts) as [keyof Parts, string[]][]) {
  for (const name of names) {
    const get = () => Reflect.get(part(owner), name)
    defineProperty(globalThis, name, {
      get,
      set: (value) => define(globalThis, name, value, false),
      configurable: true,
    })
  }
}

// QuickJS's own methods of these names ignore the locale and the options.
for (const [owner, names] of [
  [Number, ['toLocaleString']],
  [BigInt, ['toLocaleString']],
  [Array, ['toLocaleString']],
  [Date, ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']],
  [String, ['localeCompare', 'toLocaleLowerCase', 'toLocaleUpperCase']],
] as const) {
  for (const name of names) {
    let implementation: (...args: unknown[]) => unknown
    function method(this: unknown, ...args: unknown[]) {
      return (implementation ??= part('intl').methods[owner.name][name])(this, ...args)
    }
    define(owner.prototype, name, method, false)
  }
}

makeBuiltIns()

/** The functions that Go calls, in the order of the constants in vm.go. */
const entries = [
  load, run, runRequest, deliver, nextTimer, fireTimer, fail, reportRejection, preload, lingers, prepareNext,
]
