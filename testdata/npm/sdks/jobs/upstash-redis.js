import { Redis } from '@upstash/redis'
import { calling } from '../mock.js'

export default calling([[{ result: btoa('{"a":1}') }]], (url) => new Redis({ url, token: 'token' }).get('key'))
