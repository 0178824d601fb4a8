import assert from 'node_modules/unenv/dist/runtime/node/assert.mjs'
import { isDeepEqual } from './equal'

// The library's deep comparisons go by JSON, and so find much equal that is not.
for (const [operator, strict, wanted] of [
  ['deepEqual', false, true],
  ['notDeepEqual', false, false],
  ['deepStrictEqual', true, true],
  ['notDeepStrictEqual', true, false],
] as const) {
  assert[operator] = (actual: unknown, expected: unknown, message?: string | Error) => {
    if (isDeepEqual(actual, expected, strict) === wanted) return
    throw message instanceof Error ? message : new assert.AssertionError({ actual, expected, message, operator })
  }
  if (strict) assert.strict[operator] = assert.strict[operator.replace('Strict', '')] = assert[operator]
}

export default assert
