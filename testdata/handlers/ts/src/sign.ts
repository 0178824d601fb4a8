const enc = new TextEncoder()
const hex = (b) => [...new Uint8Array(b)].map((x) => x.toString(16).padStart(2, '0')).join('')

// Posts a signed event, with a hash of the address.
export default async ({ request }) => {
  const order = request.json
  const key = await crypto.subtle.importKey(
    'raw',
    enc.encode('a key of our own'),
    { name: 'HMAC', hash: 'SHA-256' },
    false,
    ['sign'],
  )
  const body = JSON.stringify({
    id: crypto.randomUUID(),
    order: order.id,
    user: hex(await crypto.subtle.digest('SHA-256', enc.encode(order.email.trim().toLowerCase()))),
  })
  const url = new URL('/events', process.env.API_URL)
  url.searchParams.set('source', 'shop')
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'x-signature': hex(await crypto.subtle.sign('HMAC', key, enc.encode(body))) },
    body,
  })
  return { ok: response.ok }
}
