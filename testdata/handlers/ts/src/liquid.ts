import { Liquid } from 'liquidjs'

const engine = new Liquid()
const page = engine.parse(
  `<h1>Order {{ name }}</h1><ul>{% for item in line_items %}<li>{{ item.quantity }} x {{ item.title | escape }}: {{ item.price | times: item.quantity }}</li>{% endfor %}</ul>{{ customer.first_name | upcase }}`,
)

// Renders a receipt.
export default async ({ request }) => ({ ok: true, html: await engine.render(page, request.json) })
