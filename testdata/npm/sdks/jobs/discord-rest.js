import { REST } from '@discordjs/rest'
import { calling } from '../mock.js'

export default calling([{ id: '1' }], (api) =>
  new REST({ api })
    .setToken('token')
    .post('/channels/1/messages', { body: { content: 'é' }, files: [{ name: 'a.txt', data: 'text' }] }),
)
