import { Api, InputFile } from 'grammy'
import { calling } from '../mock.js'

export default calling([{ ok: true, result: { message_id: 1 } }], async (apiRoot) => {
  const telegram = new Api('1:token', { apiRoot })
  return [await telegram.sendMessage(2, 'é'), typeof InputFile]
})
