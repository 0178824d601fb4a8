import { SignJWT } from 'jose'

const key = new TextEncoder().encode('an example key of thirty-two bytes')

export default ({ request }) =>
  new SignJWT({ ref: request.json.ref }).setProtectedHeader({ alg: 'HS256' }).setExpirationTime('5m').sign(key)
