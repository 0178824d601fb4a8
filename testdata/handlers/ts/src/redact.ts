const secret = /email|phone|address|name|token/i
const redact = (v) =>
  Array.isArray(v)
    ? v.map(redact)
    : v && typeof v === 'object'
      ? Object.fromEntries(Object.entries(v).map(([k, x]) => [k, secret.test(k) ? '[redacted]' : redact(x)]))
      : v

// Passes an order on without its personal details.
export default async ({ request }) => {
  const response = await fetch(`${process.env.API_URL}/events`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(redact(request.json)),
  })
  return { ok: response.ok }
}
