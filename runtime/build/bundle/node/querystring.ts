// The library goes a character at a time. Here the engine does the usual work.
import library from 'node_modules/unenv/dist/runtime/node/querystring.mjs'

const maxKeys = 1000

function parse(text: unknown, ...settings: unknown[]): object {
  if (typeof text !== 'string' || settings.length) return library.parse(text, ...settings)
  const fields: Record<string, string | string[]> = Object.create(null)
  try {
    for (const pair of text.replaceAll('+', ' ').split('&', maxKeys)) {
      if (!pair) continue
      const equals = `${pair}=`.indexOf('=')
      const name = decodeURIComponent(pair.slice(0, equals))
      const value = decodeURIComponent(pair.slice(equals + 1))
      const earlier = fields[name]
      if (Array.isArray(earlier)) earlier.push(value)
      else fields[name] = earlier === undefined ? value : [earlier, value]
    }
    return fields
  } catch {
    return library.parse(text) // It makes what it can of a broken escape.
  }
}

function stringify(fields: unknown, separator?: string, equals?: string, options?: object): string {
  return library.stringify(fields, separator, equals, { encodeURIComponent, ...options })
}

export default { ...library, parse, decode: parse, stringify, encode: stringify }
