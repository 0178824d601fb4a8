// In a bundle that imports this module, every await has been rewritten as a call of `then`. So a context follows the
// code if each callback is run in the context in which it was given.
import { lacking } from './shared'

type Context = ReadonlyMap<AsyncLocalStorage, unknown>

let current: Context = new Map()

function within<T>(context: Context, work: () => T): T {
  const outer = current
  current = context
  try {
    return work()
  } finally {
    current = outer
  }
}

function bound(callback: any, context = current): any {
  if (typeof callback !== 'function') return callback
  return function (this: unknown, ...args: unknown[]) {
    return within(context, () => callback.apply(this, args))
  }
}

const { then } = Promise.prototype
Promise.prototype.then = function (this: Promise<unknown>, resolved: unknown, rejected: unknown): any {
  return then.call(this, bound(resolved), bound(rejected))
}
for (const [owner, name] of [
  [globalThis, 'setTimeout'], [globalThis, 'setInterval'], [globalThis, 'setImmediate'], [globalThis, 'queueMicrotask'],
  [process, 'nextTick'],
] as [any, string][]) {
  const start = owner[name]
  owner[name] = (callback: unknown, ...args: unknown[]) => start(bound(callback), ...args)
}

class AsyncLocalStorage {
  static bind = (callback: Function) => bound(callback)
  static snapshot = () => bound((callback: Function, ...args: unknown[]) => callback(...args))

  getStore(): unknown {
    return current.get(this)
  }

  run(store: unknown, callback: Function, ...args: unknown[]): unknown {
    return within(new Map(current).set(this, store), () => callback(...args))
  }

  exit(callback: Function, ...args: unknown[]): unknown {
    return this.run(undefined, callback, ...args)
  }

  enterWith(store: unknown): void {
    current = new Map(current).set(this, store)
  }

  disable(): void {
    this.enterWith(undefined)
  }
}

class AsyncResource {
  #context = current

  static bind = (callback: Function) => bound(callback)

  bind(callback: Function): Function {
    return bound(callback, this.#context)
  }

  runInAsyncScope(callback: Function, self?: unknown, ...args: unknown[]): unknown {
    return this.bind(callback).apply(self, args)
  }

  emitDestroy(): this {
    return this
  }
}

export default {
  AsyncLocalStorage, AsyncResource,
  ...lacking('async_hooks', ['createHook', 'executionAsyncId', 'executionAsyncResource', 'triggerAsyncId']),
}
