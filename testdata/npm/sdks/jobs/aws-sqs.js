import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs'
import { calling } from '../mock.js'

export default calling([{ MessageId: '1', MD5OfMessageBody: '5d41402abc4b2a76b9719d911017c592' }], async (endpoint) => {
  const sqs = new SQSClient({
    endpoint,
    region: 'eu-west-1',
    credentials: { accessKeyId: 'id', secretAccessKey: 'key' },
  })
  return (await sqs.send(new SendMessageCommand({ QueueUrl: `${endpoint}/1/q`, MessageBody: 'hello' }))).MessageId
})
