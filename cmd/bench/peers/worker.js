// The same work as Hookwell's benchmark packages, for workerd: verify the signature, at /durable store the body
// in a SQLite Durable Object, which holds the answer until the write is synced, then read three fields.
import { DurableObject } from 'cloudflare:workers'

let key

async function isSigned(request, body, secret) {
  key ??= await crypto.subtle.importKey('raw', new TextEncoder().encode(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['verify'])
  const hex = request.headers.get('x-hub-signature-256')?.slice('sha256='.length) ?? ''
  return crypto.subtle.verify('HMAC', key, Uint8Array.fromHex(hex), body)
}

export class Log extends DurableObject {
  constructor(context, env) {
    super(context, env)
    context.storage.sql.exec('CREATE TABLE IF NOT EXISTS deliveries (id INTEGER PRIMARY KEY, body BLOB)')
  }

  append(body) {
    this.ctx.storage.sql.exec('INSERT INTO deliveries (body) VALUES (?)', body)
  }
}

export default {
  async fetch(request, env) {
    const body = await request.arrayBuffer()
    if (!(await isSigned(request, body, env.SECRET))) return new Response(null, { status: 401 })
    if (request.url.endsWith('/durable')) await env.LOG.getByName('log').append(body)
    const push = JSON.parse(new TextDecoder().decode(body))
    return Response.json({ ref: push.ref, repository: push.repository.full_name, commit: push.head_commit.id })
  },
}
