import { METHODS, STATUS_CODES, maxHeaderSize } from 'node_modules/unenv/dist/runtime/node/internal/http/constants.mjs'
import { client } from './http_client'

export default {
  ...client('http:'), METHODS, STATUS_CODES, maxHeaderSize,
  validateHeaderName: (name: string) => void new Headers([[name, '']]),
  validateHeaderValue: (name: string, value: string) => void new Headers([[name, value]]),
}
