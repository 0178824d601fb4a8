import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3'

const credentials = { accessKeyId: 'AKID', secretAccessKey: process.env.KEY }
const s3 = new S3Client({ endpoint: process.env.API, region: 'eu-west-1', forcePathStyle: true, credentials })

export default async function ({ request }) {
  const Key = `events/50% é^/${crypto.randomUUID()}.json`
  return [Key, (await s3.send(new PutObjectCommand({ Bucket: 'archive', Key, Body: request.body }))).ETag]
}
