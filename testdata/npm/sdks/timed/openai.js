import OpenAI from 'openai'

export default async ({ request }) => {
  const client = new OpenAI({ apiKey: 'example', baseURL: process.env.API_URL })
  const messages = [{ role: 'user', content: `Summarise: ${request.json.head_commit.message}` }]
  return (await client.chat.completions.create({ model: 'example', messages })).id
}
