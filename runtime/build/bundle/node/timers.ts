/** Node's timers are objects. No timer keeps a run going, so ref and unref have nothing to change. */
class Timeout {
  #start: () => number
  #id: number

  constructor(start: () => number) {
    this.#start = start
    this.#id = start()
  }

  ref = () => this
  unref = () => this
  hasRef = () => false

  refresh(): this {
    clearTimeout(this.#id)
    this.#id = this.#start()
    return this
  }

  [Symbol.toPrimitive](): number {
    return this.#id
  }
}

function sleep<T>(delay?: number, value?: T, { signal }: { signal?: AbortSignal } = {}): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, delay, value)
    const abort = () => {
      clearTimeout(timer)
      reject(Object.assign(new Error('The operation was aborted', { cause: signal!.reason }), { name: 'AbortError', code: 'ABORT_ERR' }))
    }
    if (signal?.aborted) abort()
    signal?.addEventListener('abort', abort)
  })
}

const promises = {
  setTimeout: sleep,
  setImmediate: (value?: unknown, options?: object) => sleep(0, value, options),
  async *setInterval(delay?: number, value?: unknown, options?: object) {
    for (;;) yield await sleep(delay, value, options)
  },
  scheduler: { wait: (delay: number, options?: object) => sleep(delay, undefined, options), yield: () => sleep(0) },
}

export default {
  setTimeout: (...args: Parameters<typeof setTimeout>) => new Timeout(() => setTimeout(...args)),
  setInterval: (...args: Parameters<typeof setInterval>) => new Timeout(() => setInterval(...args)),
  setImmediate: (callback: Function, ...args: unknown[]) => new Timeout(() => setTimeout(callback, 0, ...args)),
  clearTimeout, clearInterval, clearImmediate: clearTimeout, promises,
}
