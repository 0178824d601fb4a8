import EventEmitter from 'node_modules/events/events.js'
import { lacking } from './shared'

/** Gives each event's arguments in turn. It listens from the call on, and not from the first await. */
function on(emitter: any, name: string, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<unknown[]> {
  const waiting: { args?: unknown[]; error?: unknown }[] = []
  let wake = () => {}
  const hear = (...args: unknown[]) => (waiting.push({ args }), wake())
  const fail = (error: unknown) => (waiting.push({ error }), wake())
  emitter.on(name, hear).on('error', fail)
  signal?.addEventListener('abort', () => fail(signal.reason))
  return (async function* () {
    try {
      for (signal?.throwIfAborted(); ;) {
        if (!waiting.length) await new Promise<void>((resolve) => (wake = resolve))
        const { args, error } = waiting.shift()!
        if (!args) throw error
        yield args
      }
    } finally {
      emitter.off(name, hear).off('error', fail)
    }
  })()
}

const onceWithoutSignal = EventEmitter.once

function once(emitter: unknown, name: string, { signal }: { signal?: AbortSignal } = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    signal?.addEventListener('abort', () => reject(signal.reason))
    onceWithoutSignal(emitter, name).then(resolve, reject)
  })
}

export default Object.assign(EventEmitter, lacking('events', ['EventEmitterAsyncResource', 'addAbortListener']), {
  on,
  once,
  getEventListeners: (emitter: any, name: string) => emitter.listeners(name),
  getMaxListeners: (emitter: any) => emitter.getMaxListeners?.() ?? Infinity,
  // An EventTarget has no limit to set.
  setMaxListeners: (count: number, ...emitters: any[]) =>
    emitters.forEach((emitter) => emitter.setMaxListeners?.(count)),
})
