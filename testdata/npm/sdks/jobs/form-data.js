import FormData from 'form-data'
import { calling } from '../mock.js'

export default calling([{}], async (mock) => {
  const form = new FormData()
  form.append('name', 'é')
  form.append('file', Buffer.from('text'), { filename: 'a.txt' })
  return (await fetch(mock, { method: 'POST', body: form.getBuffer(), headers: form.getHeaders() })).status
})
