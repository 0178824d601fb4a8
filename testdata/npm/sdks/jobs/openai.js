import OpenAI, { toFile } from 'openai'
import { all, calling, events, reply } from '../mock.js'

const chunk = (content) => ({ id: 'c', choices: [{ index: 0, delta: { content } }] })
const busy = reply('{}', 'application/json', 429, { 'retry-after-ms': '1' })

export default calling([busy, events(chunk('Hé'), chunk('llo'), '[DONE]'), { id: 'file-1' }], async (baseURL) => {
  const client = new OpenAI({ apiKey: 'key', baseURL })
  const stream = await client.chat.completions.create({
    model: 'm',
    stream: true,
    messages: [{ role: 'user', content: 'Hi' }],
  })
  const text = (await all(stream)).map((part) => part.choices[0].delta.content)
  return [text, await client.files.create({ purpose: 'batch', file: await toFile(Buffer.from('{"a":1}'), 'a.jsonl') })]
})
