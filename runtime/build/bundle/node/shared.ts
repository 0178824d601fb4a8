export function unsupported(what: string): Error {
  return new DOMException(`${what} is not supported in Hookwell`, 'NotSupportedError')
}

/** Returns functions that throw when they are called or constructed, and name themselves. */
export function lacking(module: string, names: string[]): Record<string, () => never> {
  const thrower = (name: string) =>
    function () {
      throw unsupported(`${module}.${name}`)
    }
  return Object.fromEntries(names.map((name) => [name, thrower(name)]))
}

export function setGlobals(values: object): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true })
  }
}
