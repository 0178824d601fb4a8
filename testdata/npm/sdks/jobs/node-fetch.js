import nodeFetch from 'node-fetch'
import { calling, reply } from '../mock.js'

export default calling([reply('', 'text/plain', 307, { location: '/b' }), { a: 1 }], async (mock) => {
  const answer = await nodeFetch(`${mock}/a`, { method: 'POST', body: 'é', headers: { authorization: 'token' } })
  return [answer.status, answer.redirected, await answer.json()]
})
