export default async function ({ request }) {
  const push = request.json
  return { ref: push.ref, repository: push.repository.full_name, commit: push.head_commit.id }
}
