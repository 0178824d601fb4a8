import { verifyKey } from 'discord-interactions'

export default async () => {
  const { publicKey, privateKey } = await crypto.subtle.generateKey('Ed25519', true, ['sign', 'verify'])
  const key = Buffer.from(await crypto.subtle.exportKey('raw', publicKey)).toString('hex')
  const signature = Buffer.from(await crypto.subtle.sign('Ed25519', privateKey, Buffer.from('1{}'))).toString('hex')
  return [await verifyKey('{}', signature, '1', key), await verifyKey('{}', signature, '2', key)]
}
