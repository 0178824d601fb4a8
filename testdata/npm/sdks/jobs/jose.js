import * as jose from 'jose'

export default async () => {
  const results = []
  for (const alg of ['RS256', 'PS384', 'ES256', 'ES512', 'EdDSA']) {
    const { publicKey, privateKey } = await jose.generateKeyPair(alg, { extractable: true })
    const token = await new jose.SignJWT({ é: 1 })
      .setProtectedHeader({ alg })
      .sign(await jose.importPKCS8(await jose.exportPKCS8(privateKey), alg))
    results.push(
      await jose
        .jwtVerify(token, jose.createLocalJWKSet({ keys: [await jose.exportJWK(publicKey)] }))
        .then((checked) => checked.payload),
    )
  }
  for (const [alg, enc] of [
    ['RSA-OAEP-256', 'A256GCM'],
    ['ECDH-ES+A128KW', 'A128CBC-HS256'],
  ]) {
    const { publicKey, privateKey } = await jose.generateKeyPair(alg)
    const token = await new jose.EncryptJWT({ alg }).setProtectedHeader({ alg, enc }).encrypt(publicKey)
    results.push((await jose.jwtDecrypt(token, privateKey)).payload)
  }
  return results
}
