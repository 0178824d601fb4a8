import bcrypt from 'bcryptjs'

export default async () => [
  await bcrypt.hash('é', '$2b$04$abcdefghijklmnopqrstuu'),
  await bcrypt.compare('a', await bcrypt.hash('a', 4)),
]
