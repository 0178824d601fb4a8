import { parsePhoneNumber } from 'libphonenumber-js'

export default () => [
  parsePhoneNumber('020 7946 0018', 'GB').formatInternational(),
  parsePhoneNumber('+12025550100').country,
]
