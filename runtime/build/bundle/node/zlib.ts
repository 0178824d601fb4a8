import { Buffer } from 'node:buffer'
import { Transform } from 'node:stream'

export default __hookwell.builtin('zlib', { Buffer, Transform })
