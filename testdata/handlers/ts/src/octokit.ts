import { Octokit } from '@octokit/rest'

export default async function ({ request }) {
  const { pull_request: pull, repository } = request.json
  const octokit = new Octokit({ auth: 'example', baseUrl: process.env.API_URL })
  const { data: comment } = await octokit.issues.createComment({
    owner: repository.owner.login,
    repo: repository.name,
    issue_number: pull.number,
    body: `Thanks, @${pull.user.login}. This changes ${pull.additions + pull.deletions} lines in ${pull.changed_files} files.`,
  })
  return { comment: comment.id }
}
