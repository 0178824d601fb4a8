import { Resend } from 'resend'
import { calling } from '../mock.js'

export default calling([{ id: '1' }], async (baseUrl) => {
  const message = { from: 'a@example.com', to: 'b@example.com', subject: 'é', html: '<p>Hi</p>' }
  return (await new Resend('re_1', { baseUrl }).emails.send(message)).data
})
