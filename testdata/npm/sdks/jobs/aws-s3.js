import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3'
import { calling, reply } from '../mock.js'

const xml = (body, status) => reply(`<?xml version="1.0" encoding="UTF-8"?>\n${body}`, 'application/xml', status)
const answers = [
  reply('', 'text/plain', 200, { etag: '"e"' }),
  reply('stored é', 'text/plain'),
  xml(
    '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><Contents><Key>a &amp; b</Key><Size>3</Size></Contents></ListBucketResult>',
  ),
  xml('<Error><Code>NoSuchKey</Code><Message>It is gone</Message></Error>', 404),
]

export default calling(answers, async (endpoint) => {
  const s3 = new S3Client({
    endpoint,
    region: 'eu-west-1',
    forcePathStyle: true,
    credentials: { accessKeyId: 'id', secretAccessKey: 'key' },
  })
  const object = { Bucket: 'b', Key: 'dir/a b^é.json' }
  return [
    (await s3.send(new PutObjectCommand({ ...object, Body: '{"a":1}', ContentType: 'application/json' }))).ETag,
    await (await s3.send(new GetObjectCommand(object))).Body.transformToString(),
    (await s3.send(new ListObjectsV2Command({ Bucket: 'b' }))).Contents,
    await s3.send(new GetObjectCommand(object)).catch((error) => [error.name, error.message]),
  ]
})
