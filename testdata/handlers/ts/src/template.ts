import { addBusinessDays, format, parseISO } from 'date-fns'
import Mustache from 'mustache'

const receipt = `<h1>Order {{name}}</h1>
<p>Dear {{customer.first_name}}, it will reach {{shipping_address.city}} by {{arrival}}.</p>
<table>
{{#items}}<tr><td>{{quantity}} × {{title}} ({{variant_title}})</td><td>{{sum}}</td></tr>
{{/items}}</table>
{{#note}}<p>Your note: {{note}}</p>{{/note}}
<p>Total: {{total_price}} {{currency}}</p>`

export default async function ({ request }) {
  const order = request.json
  const items = order.line_items.map((item) => ({ ...item, sum: (Number(item.price) * item.quantity).toFixed(2) }))
  const arrival = format(addBusinessDays(parseISO(order.created_at), 3), 'EEEE, d MMMM yyyy')
  return { to: order.email, html: Mustache.render(receipt, { ...order, items, arrival }) }
}
