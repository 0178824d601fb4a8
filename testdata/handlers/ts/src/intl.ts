// Sorts the lines of an order, and formats its prices and date.
export default ({ request }) => {
  const order = request.json
  const money = new Intl.NumberFormat('en-US', { style: 'currency', currency: order.currency })
  return {
    ok: true,
    lines: [...order.line_items]
      .sort((a, b) => a.title.localeCompare(b.title))
      .map((item) => `${item.quantity} x ${item.title}: ${money.format(item.quantity * item.price)}`),
    on: new Date(order.created_at).toLocaleDateString('en-GB', { dateStyle: 'long' }),
  }
}
