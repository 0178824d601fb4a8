import ky from 'ky'

// Posts a summary of an order.
export default async ({ request }) => {
  const data = await ky.post(`${process.env.API_URL}/events`, { json: { order: request.json.id } }).json()
  return { ok: true, id: data.id }
}
