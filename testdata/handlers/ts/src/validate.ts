import { z } from 'zod'

const Person = z.object({ name: z.string().min(1), email: z.email(), username: z.string().optional() })
const Commit = z.object({
  id: z.string().regex(/^[0-9a-f]{40}$/),
  message: z.string(),
  timestamp: z.iso.datetime({ offset: true }),
  url: z.url(),
  author: Person,
  added: z.array(z.string()),
  removed: z.array(z.string()),
  modified: z.array(z.string()),
})
const Push = z.object({
  ref: z.string().startsWith('refs/'),
  forced: z.boolean(),
  repository: z.object({ id: z.number().int().positive(), full_name: z.string(), private: z.boolean(), html_url: z.url() }),
  pusher: Person,
  commits: z.array(Commit),
  head_commit: Commit.nullable(),
})

export default async function ({ request }) {
  const push = Push.parse(request.json)
  const files = push.commits.flatMap((commit) => [...commit.added, ...commit.removed, ...commit.modified])
  return { repository: push.repository.full_name, files: files.length }
}
