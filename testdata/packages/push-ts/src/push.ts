import type { WebhookInput } from 'kody:runtime'

interface Push {
  ref: string
  repository: { full_name: string }
  head_commit: { id: string }
}

export default async function push(input: WebhookInput<Push>) {
  const push = input.request.json!
  return { ref: push.ref, repository: push.repository.full_name, commit: push.head_commit.id }
}
