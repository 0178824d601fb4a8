/** Makes a class of events that carry some more members, given with their defaults. */
function eventWith(defaults: Record<string, unknown>) {
  return class extends Event {
    constructor(type: string, init?: EventInit & Record<string, unknown>) {
      super(type, init)
      for (const name in defaults) define(this, name, init?.[name] ?? defaults[name])
    }
  }
}

class CustomEvent extends eventWith({ detail: null }) {}
class ErrorEvent extends eventWith({ message: '', filename: '', lineno: 0, colno: 0, error: undefined }) {}
class MessageEvent extends eventWith({ data: null, origin: '', lastEventId: '', source: null, ports: [] }) {}
class PromiseRejectionEvent extends eventWith({ promise: undefined, reason: undefined }) {}

let entangle: (a: MessagePort, b: MessagePort) => void

class MessagePort extends EventTarget {
  #other?: MessagePort
  /** The messages that came before the port was started. */
  #waiting?: unknown[] = []
  #onmessage: ((event: Event) => void) | null = null

  static {
    entangle = (a, b) => void ([a.#other, b.#other] = [b, a])
  }

  get onmessage() {
    return this.#onmessage
  }

  set onmessage(listener) {
    this.#onmessage = listener
    this.start()
  }

  // As in Node, a listener starts the port.
  override addEventListener(...args: Parameters<EventTarget['addEventListener']>): void {
    super.addEventListener(...args)
    this.start()
  }

  postMessage(message: unknown, transfer?: unknown[] | { transfer?: unknown[] }): void {
    const data = part('clone').structuredClone(message, Array.isArray(transfer) ? { transfer } : transfer)
    if (this.#other) this.#other.#receive(data)
  }

  #receive(data: unknown): void {
    if (this.#waiting) return void this.#waiting.push(data)
    setImmediate(() => {
      const event = new MessageEvent('message', { data })
      this.#onmessage?.(event)
      this.dispatchEvent(event)
    })
  }

  start(): void {
    const waiting = this.#waiting ?? []
    this.#waiting = undefined
    for (const data of waiting) this.#receive(data)
  }

  close(): void {
    if (this.#other) this.#other.#other = undefined
    this.#other = undefined
  }
}

class MessageChannel {
  readonly port1 = new MessagePort()
  readonly port2 = new MessagePort()

  constructor() {
    entangle(this.port1, this.port2)
  }
}

const messagingPart = named({
  CustomEvent,
  ErrorEvent,
  MessageChannel,
  MessageEvent,
  MessagePort,
  PromiseRejectionEvent,
})
