import { packageStorage } from 'kody:runtime'

export default async function ({ request }) {
  const storage = packageStorage()
  const key = `pushes:${request.json.repository.full_name}`
  const pushes = ((await storage.get<number>(key)) ?? 0) + 1
  await storage.set(key, pushes)
  return { pushes }
}
