import * as streams from 'node_modules/web-streams-polyfill/dist/ponyfill.mjs'
import { setGlobals } from './shared'

const all = { ...streams, ...__hookwell.builtin('transforms') }
setGlobals(all)

export default all
