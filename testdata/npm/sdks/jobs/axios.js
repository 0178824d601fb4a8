import axios from 'axios'
import { calling, reply } from '../mock.js'

export default calling([{ a: 1 }, { a: 2 }, reply('no', 'text/plain', 404)], async (baseURL) => {
  const api = axios.create({ baseURL, timeout: 5000, auth: { username: 'a', password: 'é' } })
  const form = new FormData()
  form.append('file', new Blob(['text']), 'a.txt')
  return [
    (await api.post('/a', { é: 1 }, { params: { q: 'a b' } })).data,
    (await api.put('/form', form)).data,
    await api.get('/b').catch(({ response }) => [response.status, response.data]),
  ]
})
