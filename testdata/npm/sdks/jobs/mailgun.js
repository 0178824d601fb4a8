import Mailgun from 'mailgun.js'
import { calling } from '../mock.js'

export default calling([{ id: '1', message: 'Queued' }], (url) =>
  new Mailgun(FormData)
    .client({ username: 'api', key: 'key', url })
    .messages.create('example.com', { from: 'a@example.com', to: ['b@example.com'], text: 'é' }),
)
