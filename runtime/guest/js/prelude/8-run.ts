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
  const found = functions.length ? `several functions (${functions.join(', ')}) and none is named after the file` : 'no function'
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

/** What a bundle reaches as __hookwell. */
const runtime = { register, snippet, kody, packageContext, packageStorage: () => storage }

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
  return { body: lazy('body', host.body), bodyBase64: lazy('bodyBase64', host.bodyBase64), json: lazy('json', host.json) }
}

/** Good for one request. The snapshot gives every run its own. */
let unread = lazyMembers()

/** Held so that no time goes on freeing what the reset is about to wipe. */
let argument: unknown

function runRequest(input: { request: object }, isBinary: boolean): void {
  const { request } = input
  defineProperty(request, 'body', unread.body)
  if (isBinary) defineProperty(request, 'bodyBase64', unread.bodyBase64)
  defineProperty(request, 'json', unread.json)
  run(input)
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

function finish(result: unknown): unknown {
  const writing = lastStorageCall
  if (writing) {
    return writing.then(() => {
      if (lastStorageCall === writing) lastStorageCall = undefined
      finish(result)
    })
  }
  if (result instanceof Response) {
    const content = contentOf(result) ?? ''
    const body = typeof content === 'string' ? content : utf8Text(content)
    result = { status: result.status, headers: Object.fromEntries(result.headers), body }
  }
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
      if (error.name === 'InternalError' && /^(out of memory|string too long)/.test(error.message)) failure = 'out_of_memory'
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
