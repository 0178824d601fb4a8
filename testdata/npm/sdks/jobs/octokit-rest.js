import { Octokit } from '@octokit/rest'
import { calling } from '../mock.js'

export default calling([[{ number: 1 }], { name: 'a' }], async (baseUrl) => {
  const octokit = new Octokit({ auth: 'token', baseUrl })
  const repository = { owner: 'a', repo: 'b' }
  return [
    await octokit.paginate(octokit.pulls.list, repository),
    (await octokit.repos.getContent({ ...repository, path: 'a/b c' })).data,
  ]
})
