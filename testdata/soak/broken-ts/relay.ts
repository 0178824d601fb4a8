// The relay with a bug: no delivery has a target, so each fails before anything is sent.
export default async function relay(params: { target: { service: string }; name: string }) {
  await fetch(params.target.service, { method: 'POST', body: params.name })
}
