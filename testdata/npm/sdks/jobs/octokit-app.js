import { App } from '@octokit/app'
import { Octokit } from '@octokit/core'
import { generateKeyPairSync } from 'node:crypto'
import { calling } from '../mock.js'

export default calling([{ token: 'ghs_1', expires_at: '2099-01-01T00:00:00Z' }, { id: 7 }], async (baseUrl) => {
  const { privateKey } = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  })
  const octokit = await new App({
    appId: 1,
    privateKey,
    Octokit: Octokit.defaults({ baseUrl }),
  }).getInstallationOctokit(2)
  return (await octokit.request('POST /repos/a/b/issues/3/comments', { body: 'Thanks' })).data
})
