import twilio from 'twilio'
import { calling } from '../mock.js'

export default calling([{ sid: 'SM1', date_created: 'Fri, 02 Jan 2026 03:04:05 +0000' }], async (mock) => {
  const client = twilio('AC1', 'token')
  client.api.baseUrl = mock
  const { sid, dateCreated } = await client.messages.create({ to: '+15550100', from: '+15550101', body: 'é' })
  const answer = new twilio.twiml.MessagingResponse()
  answer.message('a < b')
  return [
    sid,
    dateCreated,
    answer.toString(),
    twilio.getExpectedTwilioSignature('token', 'https://example.com/a', { b: 'é' }),
  ]
})
