import { packageStorage } from 'kody:runtime'

// Skips a repeat, and keeps totals for each customer.
export default async ({ request, webhook }) => {
  const storage = packageStorage(),
    order = request.json
  if (await storage.get(`seen:${webhook.deliveryId}`)) return { ok: false }
  await storage.set(`seen:${webhook.deliveryId}`, true)
  const customer = (await storage.get(`customer:${order.customer.id}`)) ?? { orders: 0, spent: 0, recent: [] }
  await storage.set(`customer:${order.customer.id}`, {
    orders: customer.orders + 1,
    spent: customer.spent + Number(order.total_price),
    recent: [{ id: order.id, at: new Date().toISOString() }, ...customer.recent].slice(0, 10),
  })
  console.log('order', order.id, 'of', order.customer.id)
  return { ok: true }
}
