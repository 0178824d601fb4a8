export default ({ request }) => {
  const { head_commit: commit, repository } = request.json
  const link = new URL(commit.url)
  link.searchParams.set('from', 'a webhook')
  console.log('a push to', repository.full_name, { size: repository.size })
  return {
    link,
    id: crypto.randomUUID(),
    when: new Date(commit.timestamp).toLocaleString('en-US', { dateStyle: 'medium', timeStyle: 'short' }),
    price: new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' }).format(repository.id / 100),
  }
}
