// What Hookwell's `forward` does: pass the bytes on, unread.
export default async function ({ request }) {
  const response = await fetch(`${process.env.API_URL}/events`, { method: 'POST', headers: request.headers, body: request.bytes })
  await response.arrayBuffer()
  return { ok: response.ok }
}
