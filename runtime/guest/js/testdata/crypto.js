// crypto.subtle and node:crypto. Each case runs both as an export and in Node, on the inputs of crypto-inputs.mjs.
import node from 'node:crypto'
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'

const { subtle } = crypto
const data = Buffer.from('é')
const hex = (bytes) => Buffer.from(bytes).toString('hex')
const unhex = (text) => Buffer.from(text, 'hex')
const counted = (length) => Buffer.from(Array.from({ length }, (_, i) => 250 + i))
const failure = (promise) =>
  promise.then(
    () => 'no error',
    (error) => error.name,
  )
const fromPEM = (pem, algorithm, ...usages) =>
  subtle.importKey(
    pem.includes('PRIVATE') ? 'pkcs8' : 'spki',
    Buffer.from(pem.replace(/-----.*-----/g, ''), 'base64'),
    algorithm,
    true,
    usages,
  )
const raw = (bytes, algorithm, ...usages) => subtle.importKey('raw', bytes, algorithm, false, usages)
const each = (items, work) => Promise.all(items.map(work))

const cases = {
  keyForms: ({ keys }) =>
    Object.values(keys).map(({ privateKey }) => {
      const key = node.createPrivateKey(privateKey)
      const own = { rsa: 'pkcs1', ec: 'sec1' }[key.asymmetricKeyType] ?? 'pkcs8'
      const again = node.createPrivateKey(
        node
          .createPrivateKey({ format: 'jwk', key: key.export({ format: 'jwk' }) })
          .export({ type: own, format: 'pem' }),
      )
      const details = `${Object.entries(key.asymmetricKeyDetails)}`
      return [
        key.asymmetricKeyType,
        details,
        again.export({ format: 'jwk' }),
        node.createPublicKey(again).export({ type: 'spki', format: 'pem' }),
      ]
    }),
  signing: async ({ keys: { rsa, ed } }) => {
    const key = await fromPEM(rsa.privateKey, { name: 'rsassa-pkcs1-v1_5', hash: 'SHA-256' }, 'sign')
    return [
      hex(await subtle.sign(key.algorithm, key, data)),
      { ...key.algorithm, publicExponent: hex(key.algorithm.publicExponent) },
      await subtle.exportKey('jwk', key),
      hex(await subtle.sign('Ed25519', await fromPEM(ed.privateKey, 'Ed25519', 'sign'), data)),
      node.createSign('RSA-SHA512').update('é').sign(rsa.privateKey, 'base64'),
      hex(node.sign(null, data, ed.privateKey)),
    ]
  },
  verifying: ({ keys, pss, der, p1363 }) =>
    each([data, Buffer.from('changed')], async (signed) => [
      await subtle.verify(
        { name: 'RSA-PSS', saltLength: 32 },
        await fromPEM(keys.rsa.publicKey, { name: 'RSA-PSS', hash: 'SHA-256' }, 'verify'),
        unhex(pss),
        signed,
      ),
      await subtle.verify(
        { name: 'ECDSA', hash: 'SHA-256' },
        await fromPEM(keys.p521.publicKey, { name: 'ECDSA', namedCurve: 'P-521' }, 'verify'),
        unhex(p1363),
        signed,
      ),
      node.createVerify('sha256').update(signed).verify(keys.p256.publicKey, der, 'hex'),
    ]),
  oaep: async ({ keys: { rsa }, oaep }) => [
    hex(
      await subtle.decrypt(
        'RSA-OAEP',
        await fromPEM(rsa.privateKey, { name: 'RSA-OAEP', hash: 'SHA-256' }, 'decrypt'),
        unhex(oaep),
      ),
    ),
    hex(node.privateDecrypt(rsa.privateKey, node.publicEncrypt(rsa.publicKey, data))),
  ],
  agreeing: async ({ keys }) => {
    const ecdh = node.createECDH('prime256v1')
    ecdh.setPrivateKey(counted(32))
    const secrets = await each(
      [
        [keys.p256, { name: 'ECDH', namedCurve: 'P-256' }],
        [keys.x, { name: 'X25519' }],
      ],
      async ([pair, algorithm]) =>
        hex(
          await subtle.deriveBits(
            { ...algorithm, public: await fromPEM(pair.publicKey, algorithm) },
            await fromPEM(pair.privateKey, algorithm, 'deriveBits'),
            256,
          ),
        ),
    )
    return [secrets, ecdh.getPublicKey('hex'), hex(ecdh.computeSecret(ecdh.getPublicKey()))]
  },
  aes: () =>
    each(
      [
        { name: 'AES-CBC', iv: counted(16) },
        { name: 'AES-CTR', counter: Buffer.alloc(16, 255), length: 9 },
        { name: 'AES-GCM', iv: counted(12) },
        { name: 'AES-GCM', iv: counted(20), tagLength: 64, additionalData: data },
      ],
      async (algorithm) => {
        const key = await raw(counted(24), algorithm.name, 'encrypt', 'decrypt')
        const sealed = await subtle.encrypt(algorithm, key, counted(40))
        return [
          hex(sealed),
          hex(await subtle.decrypt(algorithm, key, sealed)),
          await failure(subtle.decrypt(algorithm, key, counted(32))),
        ]
      },
    ),
  deriving: async () => {
    const password = await raw(data, 'PBKDF2', 'deriveKey')
    const key = await subtle.deriveKey(
      { name: 'PBKDF2', hash: 'SHA-1', salt: data, iterations: 99 },
      password,
      { name: 'AES-GCM', length: 256 },
      true,
      ['encrypt'],
    )
    return [
      hex(await subtle.wrapKey('raw', key, await raw(counted(16), 'AES-KW', 'wrapKey'), 'AES-KW')),
      hex(
        await subtle.deriveBits(
          { name: 'HKDF', hash: 'SHA-384', salt: data, info: data },
          await raw(data, 'HKDF', 'deriveBits'),
          800,
        ),
      ),
      hex(node.pbkdf2Sync('é', 'salt', 3, 70, 'sha256')),
      hex(node.hkdfSync('sha1', 'é', '', '', 9)),
      hex(node.scryptSync('é', 'salt', 9, { N: 16 })),
    ]
  },
  hashes: async () => [
    ['md5', 'SHA1', 'sha224', 'sha512-256', 'sha3-256'].map((name) => [
      node.createHash(name).update('é').update('ff', 'hex').digest('base64url'),
      node.createHmac(name, 'key').digest('hex'),
    ]),
    await text(Readable.from(['a', 'b']).pipe(node.createHash('sha256')).setEncoding('hex')),
    node.timingSafeEqual(data, data),
    node.randomBytes(70_000).length,
  ],
  ciphers: () =>
    [
      ['aes-256-cbc', 16],
      ['aes-256-ecb', 0],
      ['aes-256-ctr', 16],
      ['aes-256-gcm', 12],
      ['aes-256-gcm', 16],
    ].map(([name, ivBytes]) => {
      const [cipher, decipher] = [node.createCipheriv, node.createDecipheriv].map((create) =>
        create(name, counted(32), counted(ivBytes)),
      )
      if (name.endsWith('gcm')) [cipher, decipher].forEach((one) => one.setAAD(data))
      const pieces = [
        cipher.update('a€', 'utf8', 'base64'),
        cipher.update('€'.repeat(9), 'utf8', 'base64'),
        cipher.final('base64'),
      ]
      if (name.endsWith('gcm')) decipher.setAuthTag(cipher.getAuthTag())
      const plain = [...Buffer.from(pieces.join(''), 'base64')].map((byte) =>
        decipher.update(Buffer.of(byte), undefined, 'utf8'),
      )
      return [pieces, name.endsWith('gcm') && hex(cipher.getAuthTag()), plain.join('') + decipher.final('utf8')]
    }),
  refusals: ({ keys }) =>
    each(
      [
        raw(counted(5), 'AES-GCM', 'encrypt'),
        raw(counted(16), 'AES-GCM', 'sign'),
        raw(counted(16), 'DES', 'encrypt'),
        fromPEM(keys.p256.publicKey, { name: 'ECDSA', namedCurve: 'P-384' }, 'verify'),
      ],
      failure,
    ),
}

export default async function run(inputs) {
  const results = {}
  for (const [name, work] of Object.entries(cases)) results[name] = await work(inputs)
  return results
}
