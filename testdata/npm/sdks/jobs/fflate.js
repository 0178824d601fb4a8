import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'

export default () => strFromU8(unzipSync(zipSync({ 'a/é.txt': strToU8('text'.repeat(99)) }))['a/é.txt'])
