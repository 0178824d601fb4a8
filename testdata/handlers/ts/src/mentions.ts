// Turns a Slack message into plain text, and finds who and what it names.
const entities: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' }

export default async function ({ request }) {
  const text: string = request.json.event.text
  const users = [...text.matchAll(/<@(\w+)>/g)].map((match) => match[1])
  const plain = text
    .replace(/<@\w+>/g, 'someone')
    .replace(/<([^|>]+)(?:\|([^>]+))?>/g, (_, target, label) => label ?? target)
    .replace(/&(?:amp|lt|gt);/g, (entity) => entities[entity])
  const tickets = [...new Set(plain.match(/\b[A-Z]+-\d+\b/g))].sort()
  const words = plain.toLowerCase().split(/[^a-z0-9]+/).filter(Boolean)
  return { users, tickets, slug: words.slice(0, 6).join('-'), words: words.length }
}
