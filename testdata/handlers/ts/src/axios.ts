import axios from 'axios'

const api = axios.create({ baseURL: process.env.API_URL, adapter: 'fetch', headers: { authorization: 'Bearer x' } })

// Posts a summary of an order.
export default async ({ request }) => {
  const { data } = await api.post('/events', { order: request.json.id, total: request.json.total_price })
  return { ok: true, id: data.id }
}
