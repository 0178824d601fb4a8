import { AwsClient } from 'aws4fetch'

export default async () => {
  const aws = new AwsClient({ accessKeyId: 'id', secretAccessKey: 'key' })
  const signed = await aws.sign('https://b.s3.eu-west-1.amazonaws.com/a b', {
    method: 'PUT',
    body: 'é',
    aws: { datetime: '20260102T030405Z' },
  })
  return [signed.headers.get('authorization'), await signed.text()]
}
