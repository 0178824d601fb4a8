// Posts the delivery's name to the service that the params give. It does nothing about a fault but fail.
export default async function relay(params: { service: string; name: string }) {
  const response = await fetch(params.service, { method: 'POST', body: params.name })
  if (!response.ok) throw new Error(`the service answered ${response.status}`)
}
