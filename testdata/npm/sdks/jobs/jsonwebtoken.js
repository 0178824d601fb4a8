import jwt from 'jsonwebtoken'
import { generateKeyPairSync } from 'node:crypto'

const pem = { publicKeyEncoding: { type: 'spki', format: 'pem' }, privateKeyEncoding: { type: 'pkcs8', format: 'pem' } }

export default () => {
  const [rsa, ec] = [generateKeyPairSync('rsa', { modulusLength: 2048, ...pem }), generateKeyPairSync('ec', { namedCurve: 'P-256', ...pem })]
  const round = ([algorithm, { privateKey, publicKey }]) => jwt.verify(jwt.sign({ iat: 1 }, privateKey, { algorithm }), publicKey)
  return [jwt.sign({ é: 1, iat: 1 }, 'key'), [['RS256', rsa], ['PS256', rsa], ['ES256', ec]].map(round)]
}
