import Stripe from 'stripe'

const api = new URL(process.env.API_URL ?? 'http://localhost')
const stripe = new Stripe('sk_test_example', { host: api.hostname, port: api.port, protocol: 'http' })

export default async function ({ request }) {
  const event: Stripe.Event = request.json
  if (event.type !== 'invoice.paid') return { ignored: event.type }
  const invoice = event.data.object
  const seats = invoice.lines.data.reduce((sum, line) => sum + (line.quantity ?? 0), 0)
  const customer = await stripe.customers.update(invoice.customer as string, {
    metadata: { last_invoice: invoice.number, seats: String(seats) },
  })
  return { customer: customer.id, seats }
}
