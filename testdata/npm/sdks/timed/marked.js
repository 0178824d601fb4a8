import { marked } from 'marked'

export default ({ request }) => {
  const { ref, commits } = request.json
  const lines = commits.map((commit) => `- **${commit.author.name}**: [${commit.message}](${commit.url})`)
  return { html: marked.parse(`# A push to \`${ref}\`\n\n${lines.join('\n')}`) }
}
