import MarkdownIt from 'markdown-it'

const md = new MarkdownIt()

// Renders a note of thanks.
export default ({ request }) => {
  const order = request.json
  return {
    ok: true,
    html: md.render(
      `# Order ${order.name}\n\nThanks, **${order.customer.first_name}**. See [your order](https://example.com/${order.id}).\n\n` +
        order.line_items.map((item) => `- ${item.quantity} x _${item.title}_`).join('\n'),
    ),
  }
}
