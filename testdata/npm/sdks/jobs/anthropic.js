import Anthropic from '@anthropic-ai/sdk'
import { calling, events } from '../mock.js'

const answer = events(
  { type: 'message_start', message: { id: 'm', role: 'assistant', content: [], usage: { input_tokens: 3 } } },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
  { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Hé ✓' } },
  { type: 'content_block_stop', index: 0 },
  { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 2 } },
  { type: 'message_stop' },
)

export default calling([answer], (baseURL) =>
  new Anthropic({ apiKey: 'key', baseURL }).messages
    .stream({ model: 'm', max_tokens: 9, messages: [{ role: 'user', content: 'Hi' }] })
    .finalMessage(),
)
