import Anthropic from '@anthropic-ai/sdk'

const client = new Anthropic({ apiKey: '{{secret:KEY}}', baseURL: process.env.API })

export default async function ({ request }) {
  const messages = [{ role: 'user', content: request.body }]
  const pieces = []
  for await (const event of await client.messages.create({ model: 'm', max_tokens: 9, messages, stream: true })) {
    if (event.type === 'content_block_delta') pieces.push(event.delta.text)
  }
  return pieces
}
