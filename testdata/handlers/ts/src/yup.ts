import { object, string, number, array, date } from 'yup'

const Order = object({
  id: number().required(),
  email: string().email().required(),
  created_at: date().required(),
  line_items: array().of(
    object({ title: string().required(), quantity: number().positive().integer(), price: number() }),
  ),
})

// Validates an order, and casts its values.
export default async ({ request }) => {
  const order = await Order.validate(request.json)
  return { ok: true, items: order.line_items.length }
}
