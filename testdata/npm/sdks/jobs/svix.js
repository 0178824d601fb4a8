import { Svix, Webhook } from 'svix'
import { calling } from '../mock.js'

export default calling([{ id: 'msg_1', timestamp: '2026-01-02T03:04:05Z' }], async (serverUrl) => [
  (await new Svix('token', { serverUrl }).message.create('app', { eventType: 'a.b', payload: { é: 1 } })).id,
  new Webhook('whsec_c2VjcmV0').sign('msg_1', new Date(0), '{}'),
])
