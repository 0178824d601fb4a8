import { packageStorage } from 'kody:runtime'

// Keeps a summary of each order, under a key of its own.
export default async function ({ request, webhook }) {
  const order = request.json
  const storage = packageStorage()
  const key = `order:${webhook.deliveryId}`
  if (await storage.get(key)) return { known: true }
  const skus = order.line_items.map((item) => item.sku)
  await storage.set(key, { name: order.name, email: order.email, total: order.total_price, skus })
  return { stored: skus.length }
}
