import mail from '@sendgrid/mail'
import { calling, reply } from '../mock.js'

export default calling([reply('', 'text/plain', 202)], async (mock) => {
  mail.setApiKey('SG.key')
  mail.client.setDefaultRequest('baseUrl', mock)
  const [answer] = await mail.send({ to: 'Ann <a@example.com>', from: 'b@example.com', subject: 'é', text: 'Hi' })
  return answer.statusCode
})
