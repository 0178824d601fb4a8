import { App } from '@octokit/app'
import { Octokit } from '@octokit/core'

const app = new App({ appId: 1, privateKey: process.env.KEY, Octokit: Octokit.defaults({ baseUrl: process.env.API }) })

export default async function ({ request: { json: event } }) {
  const octokit = await app.getInstallationOctokit(event.installation.id)
  const comment = { owner: 'acme', repo: 'api', number: event.number, body: 'Thanks!' }
  return (await octokit.request('POST /repos/{owner}/{repo}/issues/{number}/comments', comment)).data
}
