// Node runs this, to make what crypto.js is given.
import crypto from 'node:crypto'

const pem = { publicKeyEncoding: { type: 'spki', format: 'pem' }, privateKeyEncoding: { type: 'pkcs8', format: 'pem' } }

export default function () {
  const pair = (type, options) => crypto.generateKeyPairSync(type, { ...options, ...pem })
  const keys = {
    rsa: pair('rsa', { modulusLength: 2048 }),
    p256: pair('ec', { namedCurve: 'P-256' }),
    p521: pair('ec', { namedCurve: 'P-521' }),
    ed: pair('ed25519'),
    x: pair('x25519'),
  }
  const signed = (key, options) =>
    crypto.sign('sha256', Buffer.from('é'), { key: key.privateKey, ...options }).toString('hex')
  return {
    keys,
    pss: signed(keys.rsa, { padding: crypto.constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 }),
    der: signed(keys.p256),
    p1363: signed(keys.p521, { dsaEncoding: 'ieee-p1363' }),
    oaep: crypto.publicEncrypt({ key: keys.rsa.publicKey, oaepHash: 'sha256' }, Buffer.from('é')).toString('hex'),
  }
}
