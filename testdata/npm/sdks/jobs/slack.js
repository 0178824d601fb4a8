import { WebClient } from '@slack/web-api'
import { calling } from '../mock.js'

export default calling([{ ok: true, ts: '1.2' }, { ok: false, error: 'channel_not_found' }], async (mock) => {
  const slack = new WebClient('xoxb-1', { slackApiUrl: `${mock}/` })
  const post = () => slack.chat.postMessage({ channel: '#a', text: 'é & ✓', blocks: [{ type: 'divider' }] })
  return [(await post()).ts, await post().catch((error) => error.data.error)]
})
