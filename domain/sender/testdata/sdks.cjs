// Prints requests that vendors' own SDKs have signed, some of them changed afterwards, each with that SDK's verdict.
const crypto = require('node:crypto')
const twilio = require('twilio/lib/webhooks/webhooks')
const { hmacValidator } = require('@adyen/api-library')
const notion = require('@notionhq/client')
const { LinearWebhookClient } = require('@linear/sdk/webhooks')

/** @typedef {{preset: string, url: string, header: Record<string, string>, body: string, valid: boolean}} Case */

const [secret, url] = process.argv.slice(2)
const words = ['a', 'B', 'x;y', '100%', 'a b+c', 'é', '😀', 'a:b', '\\', '"', '&=', '']
let state = 7
/** @type {(n: number) => number} */
const below = (n) => (state = (state * 48271) % 2147483647) % n
const word = () => words[below(words.length)]

/** @type {Record<string, (change: boolean) => Promise<Omit<Case, 'preset' | 'url'>>>} */
const senders = {
  async twilio(change) {
    const form = new URLSearchParams(Array.from({ length: 1 + below(5) }, () => ['k' + word(), word()]))
    const params = () => Object.fromEntries([...form.keys()].map((name) => [name, form.getAll(name)]))
    const algorithm = [twilio.HMAC_SHA1, twilio.HMAC_SHA256][below(2)]
    const signature = twilio.getExpectedTwilioSignature(secret, url, params(), algorithm)
    if (change) form.append('k' + word(), word())
    const header = {
      'content-type': 'application/x-www-form-urlencoded',
      'x-twilio-signature': signature,
      'x-twilio-webhooks-signature-settings': `key=k,algorithm=${algorithm}`,
    }
    return { header, body: form.toString(), valid: twilio.validateRequest(secret, signature, url, params(), algorithm) }
  },
  async adyen(change) {
    const validator = new hmacValidator()
    const item = { pspReference: word(), amount: { value: below(1e6), currency: 'EUR' }, eventCode: 'REFUND', success: 'true' }
    for (const name of ['originalReference', 'merchantAccountCode', 'merchantReference']) {
      item[name] = [undefined, null, word(), word()][below(4)]
    }
    item.additionalData = { hmacSignature: validator.calculateHmac(item, secret) }
    if (change) item[['originalReference', 'success', 'reason'][below(3)]] = word()
    const body = JSON.stringify({ notificationItems: [{ NotificationRequestItem: item }] })
    return { header: {}, body, valid: validator.validateHMAC(item, secret) }
  },
  async notion(change) {
    let body = JSON.stringify({ id: word() })
    const signature = await notion.signWebhookPayload({ body, verificationToken: secret })
    if (change) body += ' '
    const valid = await notion.verifyWebhookSignature({ body, signature, verificationToken: secret })
    return { header: { 'x-notion-signature': signature }, body, valid }
  },
  async linear(change) {
    const body = JSON.stringify({ data: word(), webhookTimestamp: Date.now() })
    const signature = crypto.createHmac('sha256', change ? word() : secret).update(body).digest('hex')
    const verify = async () => new LinearWebhookClient(secret).verify(Buffer.from(body), signature)
    return { header: { 'linear-signature': signature }, body, valid: await verify().catch(() => false) }
  },
}

async function main() {
  /** @type {Case[]} */
  const cases = []
  for (const [preset, make] of Object.entries(senders)) {
    for (let i = 0; i < 300; i++) cases.push({ preset, url, ...(await make(i % 2 === 1)) })
  }
  console.log(JSON.stringify(cases))
}

main()
