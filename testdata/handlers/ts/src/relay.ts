export default async function ({ request }) {
  const response = await fetch(`${process.env.API_URL}/events`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ source: 'github', event: request.json }),
  })
  if (!response.ok) throw new Error(`the service answered ${response.status}`)
  const answer = await response.json()
  return { relayed: answer.id }
}
