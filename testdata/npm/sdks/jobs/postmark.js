import { ServerClient } from 'postmark'
import { calling } from '../mock.js'

export default calling([{ MessageID: '1' }], (mock) =>
  new ServerClient('token', { useHttps: false, requestHost: new URL(mock).host }).sendEmail({
    From: 'a@example.com',
    To: 'b@example.com',
    TextBody: 'é',
  }),
)
