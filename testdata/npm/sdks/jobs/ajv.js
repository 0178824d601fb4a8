import Ajv from 'ajv'

const check = new Ajv({ allErrors: true }).compile({
  type: 'object',
  required: ['a'],
  properties: { b: { type: 'string', pattern: '^\\p{L}$' } },
})

export default () => [check({ a: 1, b: 'é' }), check({ b: '1' }), check.errors]
