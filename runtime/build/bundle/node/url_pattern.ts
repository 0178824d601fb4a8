import { URLPattern } from 'node_modules/urlpattern-polyfill/dist/urlpattern.js'
import { setGlobals } from './shared'

setGlobals({ URLPattern })
