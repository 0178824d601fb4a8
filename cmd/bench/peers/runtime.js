// kody:runtime for a handler that runs inside the Durable Object, where its reads and writes are atomic as they are in Hookwell.
let kv

export const useStorage = (storage) => (kv = storage.kv)
export const packageStorage = () => ({ get: async (key) => kv.get(key) ?? null, set: async (key, value) => kv.put(key, value) })
