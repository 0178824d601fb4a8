import Ajv from 'ajv'

const text = { type: 'string' }
const commit = { type: 'object', required: ['id'], properties: { id: text, added: { type: 'array', items: text } } }
const validate = new Ajv().compile({
  type: 'object',
  required: ['ref', 'commits'],
  properties: { ref: { ...text, pattern: '^refs/' }, commits: { type: 'array', items: commit } },
})

export default ({ request }) => ({ valid: validate(request.json) })
