// Checks a Hookwell receipt by the steps of ../formats.md, with nothing but Node 20's standard library.
//
//   node verify.mjs KEY_FILE RECEIPT [body|result|writes FILE]...
import { readFileSync } from 'node:fs'

/**
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 * @typedef {{ line: string, proof: string[] }} Entry
 * @typedef {{ part: string, position: number, salt: string }} Opening
 * @typedef {{ receipt: string, events: Entry[], published?: Entry[], openings?: Opening[], checkpoint: string }} Receipt
 * @typedef {{ position: number, type: string, epoch?: string, data: Record<string, unknown> }} Event
 * @typedef {{ size: number, root: string }} Checkpoint
 */

/** @type {(holds: unknown, fault: string) => asserts holds} */
function need(holds, fault) {
  if (!holds) throw new Error(fault)
}

const utf8 = (/** @type {string} */ text) => new TextEncoder().encode(text)
const fromBase64 = (/** @type {string} */ text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0))
const toBase64 = (/** @type {Bytes} */ bytes) => btoa(String.fromCharCode(...bytes))
const toHex = (/** @type {Bytes} */ bytes) => Array.from(bytes, (b) => b.toString(16).padStart(2, '0')).join('')
const readText = (/** @type {string} */ path) => new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))

/** @param {Bytes[]} parts */
async function sha256(...parts) {
  return new Uint8Array(await crypto.subtle.digest('SHA-256', await new Blob(parts).arrayBuffer()))
}

/**
 * Step 1.
 * @param {string} verifierKey
 * @param {string} note
 * @returns {Promise<Checkpoint>}
 */
async function openCheckpoint(verifierKey, note) {
  const [, name, id, encoded] = /^([^+\s]+)\+([0-9a-f]{8})\+(\S+)$/.exec(verifierKey) ?? []
  need(name, 'the key is not a verifier key')
  const key = fromBase64(encoded)
  need(key.length === 33 && key[0] === 1, 'the key is not an Ed25519 key')
  need(toHex(await sha256(utf8(name + '\n'), key)).startsWith(id), 'the key does not have its id')
  const publicKey = await crypto.subtle.importKey('raw', key.slice(1), 'Ed25519', false, ['verify'])

  const blank = note.lastIndexOf('\n\n')
  const text = note.slice(0, blank + 1)
  let signed = false
  for (const line of note.slice(blank + 2).split('\n')) {
    if (!line.startsWith(`— ${name} `)) continue
    const signature = fromBase64(line.slice(`— ${name} `.length))
    if (toHex(signature.slice(0, 4)) !== id) continue
    signed ||= await crypto.subtle.verify('Ed25519', publicKey, signature.slice(4), utf8(text))
  }
  need(signed, 'the checkpoint is not signed by the key')
  const [, signer, size, root] = /^(.+)\n(\d{1,15})\n(.+)\n$/.exec(text) ?? []
  need(signer === name, 'the note is not a checkpoint')
  return { size: Number(size), root }
}

/**
 * Step 2.
 * @param {Entry} entry
 * @param {Checkpoint} checkpoint
 * @returns {Promise<Event>}
 */
async function include({ line, proof }, { size, root }) {
  const event = /** @type {Event} */ (JSON.parse(line))
  need(Number.isSafeInteger(event.position) && event.position >= 1 && event.position <= size, 'a position is out of range')
  let hash = await sha256(Uint8Array.of(0), utf8(line))
  const siblings = proof.map(fromBase64)
  need(siblings.every((sibling) => sibling.length === 32), 'a proof has something that is not a hash')
  for (let n = event.position - 1, last = size - 1; last > 0; n = Math.floor(n / 2), last = Math.floor(last / 2)) {
    if (n % 2 === 0 && n === last) continue
    const sibling = siblings.shift()
    need(sibling, `the proof of event ${event.position} is too short`)
    hash = n % 2 === 1 ? await sha256(Uint8Array.of(1), sibling, hash) : await sha256(Uint8Array.of(1), hash, sibling)
  }
  need(siblings.length === 0 && toBase64(hash) === root, `event ${event.position} is not in the log`)
  return event
}

const firstTypes = ['DeliveryReceived', 'DeliveryRejected', 'DeliveriesThrottled', 'HandshakeAnswered']

/**
 * Steps 3 and 4.
 * @param {string} id
 * @param {Event[]} events
 */
function checkTimeline(id, [first, ...later]) {
  need(first && firstTypes.includes(first.type) && !first.data.row, 'the first event does not begin a delivery')
  need(id === `dlv_${first.position}${first.epoch ? '_' + first.epoch : ''}`, `the events are not those of ${id}`)
  let previous = first.position
  for (const { position, type, data } of later) {
    const delivery = type === 'DeliveriesThrottled' ? data.row : data.delivery
    need(delivery === first.position && position > previous, `event ${position} is not the next event of ${id}`)
    previous = position
  }
}

/**
 * Step 5.
 * @param {Event[]} events
 * @param {Event[]} published
 */
function checkVersions(events, published) {
  if (published.length === 0 && !events[0].data.body_commitment) return
  const named = [...new Set(events.map((e) => Number(e.data.version ?? 0)))].filter(Boolean).sort((a, b) => a - b)
  const isVersion = (/** @type {Event} */ e, /** @type {number} */ i) =>
    e.type === 'PackagePublished' && e.data.package === events[0].data.package && e.data.version === named[i]
  need(published.length === named.length && published.every(isVersion), 'the versions are not those that the events name')
}

/**
 * Step 6.
 * @param {Event[]} events
 * @param {Opening[]} openings
 * @param {string} part
 * @param {Bytes} content
 */
async function checkContent(events, openings, part, content) {
  const hash = await sha256(content)
  for (const opening of openings.filter((o) => o.part === part)) {
    const salt = fromBase64(opening.salt)
    const commitment = events.find((e) => e.position === opening.position)?.data[`${part}_commitment`]
    if (salt.length === 32 && toBase64(await sha256(salt, hash)) === commitment) return
  }
  throw new Error(`the receipt does not show that this is the ${part}`)
}

try {
  const [keyPath, receiptPath, ...files] = process.argv.slice(2)
  need(receiptPath && files.length % 2 === 0, 'usage: node verify.mjs KEY_FILE RECEIPT [body|result|writes FILE]...')
  const receipt = /** @type {Receipt} */ (JSON.parse(readText(receiptPath)))
  const checkpoint = await openCheckpoint(readText(keyPath).trim(), receipt.checkpoint)
  const includeAll = (/** @type {Entry[]} */ entries = []) => Promise.all(entries.map((e) => include(e, checkpoint)))
  const events = await includeAll(receipt.events)
  checkTimeline(receipt.receipt, events)
  checkVersions(events, await includeAll(receipt.published))
  const matched = []
  for (let i = 0; i < files.length; i += 2) {
    await checkContent(events, receipt.openings ?? [], files[i], readFileSync(files[i + 1]))
    matched.push(`; the ${files[i]} matches`)
  }
  console.log(`OK: ${receipt.receipt}: ${events.map((e) => e.type).join(', ')}${matched.join('')}`)
} catch (error) {
  console.error(`REFUSED: ${error instanceof Error ? error.message : error}`)
  process.exitCode = 1
}
