import { gzip, inflate } from 'pako'
import { deflateSync, gunzipSync } from 'node:zlib'

export default () => [gunzipSync(gzip('é'.repeat(99))).toString(), [...inflate(deflateSync('abc'))]]
