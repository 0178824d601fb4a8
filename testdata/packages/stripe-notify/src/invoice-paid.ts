import { format, fromUnixTime } from 'date-fns'
import { packageStorage, type WebhookInput } from 'kody:runtime'
import { startCase, sumBy } from 'lodash-es'
import { z } from 'zod'

const Event = z.object({
  id: z.string().startsWith('evt_'),
  type: z.literal('invoice.paid'),
  created: z.int(),
  data: z.object({
    object: z.object({
      customer_email: z.email(),
      hosted_invoice_url: z.url(),
      lines: z.object({ data: z.array(z.object({ amount: z.int() })) }),
    }),
  }),
})

export async function invoicePaid({ request }: WebhookInput) {
  const event = Event.parse(request.json)
  const invoice = event.data.object

  const storage = packageStorage()
  const count = ((await storage.get<number>(event.type)) ?? 0) + 1
  await storage.set(event.type, count)

  const day = format(fromUnixTime(event.created), 'd MMMM yyyy')
  const text = `${startCase(event.type)} #${count}: ${sumBy(invoice.lines.data, 'amount')} from ${invoice.customer_email} on ${day}`
  // The chat API is a mock on a port of the test's choosing, which the query string tells.
  const answer = await fetch(new URL('/messages', request.query.chat), {
    method: 'POST',
    headers: { authorization: 'Bearer {{secret:chatToken}}', 'content-type': 'application/json' },
    body: JSON.stringify({ text }),
    signal: AbortSignal.timeout(30_000),
  })
  if (!answer.ok) throw new Error(`the chat API answered ${answer.status}`)
  return { count, chat: await answer.json() }
}
