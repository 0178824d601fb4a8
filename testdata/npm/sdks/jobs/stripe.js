import Stripe from 'stripe'
import { calling } from '../mock.js'

export default calling([{ id: 'cus_1' }], async (mock) => {
  const { hostname: host, port } = new URL(mock)
  const stripe = new Stripe('sk_test_1', { host, port, protocol: 'http' })
  const payload = '{"id":"evt_1","object":"event"}'
  const header = await stripe.webhooks.generateTestHeaderStringAsync({ payload, secret: 'whsec_1' })
  return [
    await stripe.customers.create({ name: 'é', metadata: { a: 'b c' } }),
    await stripe.webhooks.constructEventAsync(payload, header, 'whsec_1'),
  ]
})
