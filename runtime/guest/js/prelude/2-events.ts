/** The waiting timers, soonest first. */
const timers: Timeout[] = []
let lastTimerId = 0

/** A timer is an object, as in Node, and can stand for its number, as on the web. */
class Timeout {
  readonly id = ++lastTimerId
  due = 0

  constructor(
    readonly fire: () => void,
    readonly ms: number,
    readonly repeats: boolean,
  ) {}

  refresh(): this {
    clearTimeout(this)
    return schedule(this)
  }

  // No timer keeps a run going, so these have nothing to change.
  ref(): this {
    return this
  }

  unref(): this {
    return this
  }

  hasRef(): boolean {
    return false
  }

  toJSON(): number {
    return this.id
  }

  [Symbol.toPrimitive](): number {
    return this.id
  }
}

function schedule<T extends Timeout>(timer: T): T {
  timer.due = now() + timer.ms
  timers.splice(timers.findLastIndex((other) => other.due <= timer.due) + 1, 0, timer)
  return timer
}

function startTimer(callback: Function, delay: unknown, args: unknown[], repeats: boolean): Timeout {
  if (typeof callback !== 'function') throw new TypeError('A timer needs a function')
  return schedule(new Timeout(() => callback(...args), Math.max(Number(delay) | 0, repeats ? 1 : 0), repeats))
}

const setTimeout = (callback: Function, delay?: number, ...args: unknown[]) => startTimer(callback, delay, args, false)
const setInterval = (callback: Function, delay?: number, ...args: unknown[]) => startTimer(callback, delay, args, true)
const setImmediate = (callback: Function, ...args: unknown[]) => startTimer(callback, 0, args, false)

function clearTimeout(given?: unknown): void {
  const id = Number(given)
  const index = timers.findIndex((timer) => timer.id === id)
  if (index >= 0) timers.splice(index, 1)
}

/** Returns the milliseconds until the next timer is due, or -1 if there is none. */
function nextTimer(): number {
  return timers.length ? Math.max(Math.ceil(timers[0].due - now()), 0) | 0 : -1
}

function fireTimer(): void {
  const timer = timers.shift()!
  if (timer.repeats) schedule(timer)
  timer.fire()
}

type Listener = ((event: Event) => void) | { handleEvent(event: Event): void }

interface EventInit {
  bubbles?: boolean
  cancelable?: boolean
  composed?: boolean
}

const stoppedEvents = new WeakSet<Event>()

class Event {
  readonly type: string
  readonly bubbles: boolean
  readonly cancelable: boolean
  readonly composed: boolean
  readonly isTrusted = false
  target: EventTarget | null = null
  currentTarget: EventTarget | null = null
  defaultPrevented = false
  cancelBubble = false
  #timeStamp?: number

  constructor(type: string, init?: EventInit) {
    this.type = `${type}`
    this.bubbles = !!init?.bubbles
    this.cancelable = !!init?.cancelable
    this.composed = !!init?.composed
  }

  get timeStamp(): number {
    return (this.#timeStamp ??= now())
  }

  get eventPhase(): number {
    return this.currentTarget ? 2 : 0
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : []
  }

  preventDefault(): void {
    this.defaultPrevented = this.cancelable
  }

  stopPropagation(): void {
    this.cancelBubble = true
  }

  stopImmediatePropagation(): void {
    stoppedEvents.add(this)
  }
}

class EventTarget {
  #listeners: { type: string; listener: Listener; once?: boolean }[] = []

  addEventListener(type: string, listener: Listener | null, options?: { once?: boolean; signal?: AbortSignal }): void {
    if (!listener || options?.signal?.aborted) return
    if (this.#listeners.some((entry) => entry.type === type && entry.listener === listener)) return
    this.#listeners.push({ type, listener, once: options?.once })
    options?.signal?.addEventListener('abort', () => this.removeEventListener(type, listener))
  }

  removeEventListener(type: string, listener: Listener): void {
    this.#listeners = this.#listeners.filter((entry) => entry.type !== type || entry.listener !== listener)
  }

  dispatchEvent(event: Event): boolean {
    event.target = event.currentTarget = this
    for (const entry of this.#listeners.filter((entry) => entry.type === event.type)) {
      const { type, listener, once } = entry
      if (stoppedEvents.has(event) || !this.#listeners.includes(entry)) continue
      if (once) this.removeEventListener(type, listener)
      if (typeof listener === 'function') listener.call(this, event)
      else listener.handleEvent(event)
    }
    event.currentTarget = null
    stoppedEvents.delete(event)
    return !event.defaultPrevented
  }
}

class Performance extends EventTarget {
  readonly now = now

  // QuickJS's own is not a time of day.
  get timeOrigin(): number {
    return Date.now() - now()
  }

  toJSON(): object {
    return { timeOrigin: this.timeOrigin }
  }
}

const performance = new Performance()

class AbortSignal extends EventTarget {
  aborted = false
  reason: unknown
  onabort: ((event: Event) => void) | null = null

  throwIfAborted(): void {
    if (this.aborted) throw this.reason
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal()
    abort(signal, reason)
    return signal
  }

  static timeout(ms: number): AbortSignal {
    const signal = new AbortSignal()
    setTimeout(() => abort(signal, new DOMException('The operation timed out', 'TimeoutError')), ms)
    return signal
  }

  static any(sources: Iterable<AbortSignal>): AbortSignal {
    const signal = new AbortSignal()
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason)
      else source.addEventListener('abort', () => abort(signal, source.reason))
    }
    return signal
  }
}

function abort(signal: AbortSignal, reason: unknown = new DOMException('The operation was aborted', 'AbortError')): void {
  if (signal.aborted) return
  signal.aborted = true
  signal.reason = reason
  const event = new Event('abort')
  event.target = signal
  signal.onabort?.(event)
  signal.dispatchEvent(event)
}

class AbortController {
  readonly signal = new AbortSignal()

  abort(reason?: unknown): void {
    abort(this.signal, reason)
  }
}
