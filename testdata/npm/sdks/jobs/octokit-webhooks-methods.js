import { sign, verify } from '@octokit/webhooks-methods'

export default async () => [
  await sign('key', '{"é":1}'),
  await verify('key', 'a', await sign('key', 'a')),
  await verify('key', 'b', await sign('key', 'a')),
]
