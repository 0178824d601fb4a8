import ky from 'ky'
import { calling, reply } from '../mock.js'

export default calling([reply('', 'text/plain', 503, { 'retry-after': '0' }), { a: 1 }], (mock) =>
  ky.put(`${mock}/a`, { json: { é: 1 }, searchParams: { q: 'a b' }, retry: { delay: () => 1 } }).json(),
)
