import { packageStorage } from 'kody:runtime'

// Adds one to the counter that the params name, and returns it.
export default async function count(params: { Text: string }) {
  const storage = packageStorage()
  const next = ((await storage.get<number>(params.Text)) ?? 0) + 1
  await storage.set(params.Text, next)
  return next
}
