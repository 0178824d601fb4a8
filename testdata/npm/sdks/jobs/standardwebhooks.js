import { Webhook } from 'standardwebhooks'

export default () => {
  const [webhook, now] = [new Webhook('whsec_c2VjcmV0'), new Date()]
  const headers = {
    'webhook-id': '1',
    'webhook-timestamp': `${Math.floor(now / 1000)}`,
    'webhook-signature': webhook.sign('1', now, '{"é":1}'),
  }
  return [webhook.verify('{"é":1}', headers), webhook.sign('1', new Date(0), '{}')]
}
