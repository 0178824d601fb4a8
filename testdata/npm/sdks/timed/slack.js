import { WebClient } from '@slack/web-api'

const slack = new WebClient('xoxb-example', { slackApiUrl: `${process.env.API_URL}/` })

export default async ({ request }) => {
  const { ok } = await slack.chat.postMessage({ channel: '#builds', text: `A push to ${request.json.ref}` })
  return { ok }
}
