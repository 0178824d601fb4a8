function sleep<T>(delay?: number, value?: T, { signal }: { signal?: AbortSignal } = {}): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, delay, value)
    const abort = () => {
      clearTimeout(timer)
      reject(
        Object.assign(new Error('The operation was aborted', { cause: signal!.reason }), {
          name: 'AbortError',
          code: 'ABORT_ERR',
        }),
      )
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

const { setImmediate, clearImmediate } = globalThis as any

export default { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate, promises }
