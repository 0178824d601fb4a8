// readable-stream asks for the package abort-controller, which the globals make needless.
export const { AbortController, AbortSignal } = globalThis
