import { Hono } from 'hono'
import { cors } from 'hono/cors'
import { etag } from 'hono/etag'
import { streamText } from 'hono/streaming'

const app = new Hono().use(cors())
app.post('/form/:id', etag(), async (c) => c.json([c.req.param('id'), await c.req.parseBody()]))
app.get('/stream', (c) =>
  streamText(c, async (out) => void (await out.write('a'), await out.sleep(1), await out.write('é'))),
)

export default async () => {
  const body = new FormData()
  body.append('a', 'é')
  const answers = [
    await app.request('/form/1', { method: 'POST', body }),
    await app.request('/stream'),
    await app.request('/none'),
  ]
  return Promise.all(answers.map(async (answer) => [answer.status, [...answer.headers], await answer.text()]))
}
