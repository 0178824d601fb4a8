// The same work as Hookwell's, for workerd: verify the signature, store the body in a SQLite Durable Object, which holds
// the answer until the write is synced, and run the handler. The benchmark sets DURABLE and STORES as it bundles this.
import { DurableObject } from 'cloudflare:workers'
import handler from 'handler'
import { useStorage } from 'kody:runtime'

let key
let deliveries = 0

async function isSigned(request, body, secret) {
  key ??= await crypto.subtle.importKey('raw', new TextEncoder().encode(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['verify'])
  const hex = request.headers.get('x-hub-signature-256')?.slice('sha256='.length) ?? ''
  return crypto.subtle.verify('HMAC', key, Uint8Array.fromHex(hex), body)
}

function run(bytes, deliveryId, headers) {
  let json
  const request = {
    bytes,
    headers,
    get json() {
      return (json ??= JSON.parse(new TextDecoder().decode(bytes)))
    },
  }
  return handler({ request, webhook: { deliveryId } })
}

export class Log extends DurableObject {
  constructor(context, env) {
    super(context, env)
    context.storage.sql.exec('CREATE TABLE IF NOT EXISTS deliveries (id INTEGER PRIMARY KEY, body BLOB)')
    useStorage(context.storage)
  }

  append(body) {
    this.ctx.storage.sql.exec('INSERT INTO deliveries (body) VALUES (?)', body)
  }

  // The body and the handler's writes share one sync.
  appendAndRun(body) {
    this.append(body)
    return run(body, ++deliveries)
  }
}

export default {
  async fetch(request, env) {
    const body = await request.arrayBuffer()
    if (!(await isSigned(request, body, env.SECRET))) return new Response(null, { status: 401 })
    if (STORES) return Response.json(await env.LOG.getByName('log').appendAndRun(body))
    if (DURABLE) await env.LOG.getByName('log').append(body)
    return Response.json(await run(body, ++deliveries, request.headers))
  },
}
