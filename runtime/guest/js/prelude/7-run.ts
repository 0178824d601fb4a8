type Handler = (input: any) => unknown
type Exports = Record<string, unknown>

/** The export, which a bundle sets as it is evaluated. The one here is run once before that, to warm QuickJS up. */
let handler: Handler = async ({ request }) => ({ json: request.json, body: request.body })

function register(exports: Exports, file: string): void {
  // A CommonJS file's exports are its default export too.
  const fallback = exports.default
  const main = typeof fallback === 'function' ? fallback : Object(fallback).default
  if (typeof main === 'function') return void (handler = main)
  const functions = Object.keys(exports).filter((name) => typeof exports[name] === 'function')
  const letters = (name: string) => name.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase()
  const stem = letters(file.replace(/^.*\/|\.\w+$/g, ''))
  const chosen = functions.length === 1 ? functions : functions.filter((name) => letters(name) === stem)
  if (chosen.length === 1) return void (handler = exports[chosen[0]] as Handler)
  const found = functions.length
    ? `several functions (${functions.join(', ')}) and none is named after the file`
    : 'no function'
  throw `${file} exports ${found}: make the handler its default export, as in "export default async function (input) {…}"`
}

/** Makes the export of loose code, whose variables are the members of its input. */
function snippet(kind: 'script' | 'module', code: string): void {
  handler = async (variables: object) => {
    let main: unknown = null
    Object.assign(globalThis, variables, { kody })
    runtime.register = (exports) => void (main = exports.default)
    const completion = await host.evaluate(code, kind === 'module')
    if (kind === 'script') main = completion.value
    return typeof main === 'function' ? main(variables) : main
  }
}

/**
 * What a bundle reaches as __hookwell. Stored scripts rely on it, so a member may be added but never changed or
 * removed. `builtin` gives one of the modules below, made from the libraries that the bundle has.
 * `prepare` is for the lines that runtime/build/bundle/prepare.go adds to libraries.
 */
const runtime = {
  register,
  snippet,
  kody,
  packageContext,
  packageStorage: () => storage,
  prepare: prepareLater,
  makeStep,
  makeWorkflows,
  builtin(name: string, libraries: NodeLibraries): object {
    if (name === 'crypto') return part('nodeCrypto')(libraries)
    if (name === 'zlib') return part('zlib')(libraries)
    // These are the web's own transform streams. They need the bundle's TransformStream to be a global.
    if (name === 'transforms') return part('transforms')
    throw unsupported(`The module "${name}" of a later release`)
  },
}

/** Buffer of node:buffer, and Transform of node:stream. */
interface NodeLibraries {
  Buffer: any
  Transform: any
}

/** Does work for a function of Node's that takes a callback. */
function withNodeCallback(callback: Function, work: () => unknown): void {
  if (typeof callback !== 'function') throw new TypeError('The last argument must be a callback')
  Promise.resolve()
    .then(work)
    .then(
      (result) => queueMicrotask(() => callback(null, result)),
      (error) => queueMicrotask(() => callback(error)),
    )
}

/** A property that is computed when it is first read, and is an ordinary one from then on. */
function lazy(name: string, compute: () => unknown): PropertyDescriptor {
  let known = false
  let value: unknown
  function set(this: object, given: unknown) {
    // This fails quietly on a frozen object, whose getter goes on giving the same value.
    Reflect.defineProperty(this, name, { value: given, writable: true, enumerable: true, configurable: true })
  }
  function get(this: object) {
    if (!known) value = compute()
    known = true
    set.call(this, value)
    return value
  }
  return { get, set, enumerable: true, configurable: true }
}

function lazyMembers() {
  return {
    body: lazy('body', host.body),
    bodyBase64: lazy('bodyBase64', host.bodyBase64),
    json: lazy('json', host.json),
  }
}

/** Good for one request. The snapshot gives every run its own. */
let unread = lazyMembers()

/** Held so that no time goes on freeing what the reset is about to wipe. */
let argument: unknown

function runRequest(input: { request: { files?: Upload[] } }, isBinary: boolean): void {
  const { request } = input
  defineProperty(request, 'body', unread.body)
  if (isBinary) defineProperty(request, 'bodyBase64', unread.bodyBase64)
  defineProperty(request, 'json', unread.json)
  request.files?.forEach(addBytes)
  run(input)
}

type Upload = { bytesBase64: string }

/** Not enumerable, so that a file stays the JSON that the plain contract gives. */
function addBytes(file: Upload): void {
  const encoded = file.bytesBase64
  let bytes: Uint8Array | undefined
  defineProperty(file, 'bytes', { get: () => (bytes ??= Uint8Array.fromBase64(encoded)), configurable: true })
}

function run(input: unknown): void {
  randomState = undefined
  const result: any = handler((argument = input))
  if (typeof result?.then === 'function') Promise.resolve(result).then(finish).catch(fail)
  else finish(result)
}

/** Waits for the bundle's top level. */
function load(evaluation: Promise<unknown>): void {
  unread = lazyMembers()
  evaluation.then(() => host.finish(''), fail)
}

function preload(partNames: string): void {
  for (const name of partNames.split(',')) if (name) (part(name as keyof Parts) as { warm?(): void }).warm?.()
}

/** How long a run that has its result waits for fetches that nothing awaits. */
const lingerMs = 10_000
let lingering: 'no' | 'yes' | 'over' = 'no'

/** Whether a run that has its result goes on, for the sake of its host calls. */
function lingers(): boolean {
  if (openFetches && lingering === 'no') {
    lingering = 'yes'
    setTimeout(() => {
      lingering = 'over'
      if (openFetches)
        host.log(`warn: a fetch that nothing awaited had no answer after ${lingerMs / 1000} s, and was cancelled`)
    }, lingerMs)
  }
  return firstInLine > 0 || (openFetches > 0 && lingering === 'yes')
}

function finish(result: unknown): void {
  const web = loadedParts.fetch
  if (web && result instanceof web.Response) return web.finishWithResponse(result)
  try {
    host.finish(stringify(result) ?? 'null')
  } catch (error) {
    fail(error, 'invalid_result', 'the result cannot be written as JSON: ')
  }
}

function fail(error: unknown, failure = 'exception', context = ''): void {
  let text = ''
  try {
    if (error instanceof Error) {
      if (error.name === 'InternalError' && /^(out of memory|string too long)/.test(error.message))
        failure = 'out_of_memory'
      if (error.message === 'Maximum call stack size exceeded') failure = 'stack_overflow'
    }
    text = context + plain(error)
  } finally {
    host.fail(failure, text)
  }
}

function reportRejection(reason: unknown): void {
  host.log(`warn: a promise was rejected and nothing handled it: ${plain(reason)}`)
}
