import * as v from 'valibot'

const Item = v.object({
  id: v.number(),
  title: v.pipe(v.string(), v.minLength(1)),
  quantity: v.pipe(v.number(), v.integer()),
  price: v.pipe(v.string(), v.decimal()),
  sku: v.nullish(v.string()),
})
const Order = v.object({
  id: v.number(),
  email: v.pipe(v.string(), v.email()),
  currency: v.picklist(['USD', 'EUR', 'GBP', 'CAD']),
  created_at: v.pipe(v.string(), v.isoTimestamp()),
  line_items: v.array(Item),
})

// Validates an order.
export default ({ request }) => {
  const order = v.parse(Order, request.json)
  return { ok: true, items: order.line_items.length }
}
