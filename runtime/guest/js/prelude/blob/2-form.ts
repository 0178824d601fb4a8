type FormEntry = [string, string | File]

function formEntry(name: string, value: any, filename?: string): FormEntry {
  if (!/^(Blob|File)$/.test(value?.[Symbol.toStringTag])) {
    if (filename !== undefined) throw new TypeError('A form value with a file name must be a Blob')
    return [wellFormed(name), wellFormed(value)]
  }
  // A library's own File cannot be copied, since it is read only with await.
  const isKept = filename === undefined ? value.name !== undefined : !(value instanceof Blob) && value.name === filename
  const options = { type: value.type, lastModified: value.lastModified }
  return [wellFormed(name), isKept ? value : new File([value], filename ?? 'blob', options)]
}

class FormData extends PairList {
  #entries: FormEntry[] = []

  constructor(form?: unknown) {
    if (form !== undefined) throw new TypeError('A FormData is made empty, and filled with append')
    super()
  }

  append(name: string, value: unknown, filename?: string): void {
    this.#entries.push(formEntry(name, value, filename))
  }

  set(name: string, value: unknown, filename?: string): void {
    this.#entries = withOnly(this.#entries, ...formEntry(name, value, filename))
  }

  delete(name: string): void {
    this.#entries = this.#entries.filter((entry) => entry[0] !== `${name}`)
  }

  get(name: string): string | File | null {
    return this.getAll(name)[0] ?? null
  }

  getAll(name: string): (string | File)[] {
    return this.#entries.filter((entry) => entry[0] === `${name}`).map((entry) => entry[1])
  }

  has(name: string): boolean {
    return this.get(name) !== null
  }

  *[listed](): IterableIterator<any> {
    for (let i = 0; i < this.#entries.length; i++) yield [...this.#entries[i]]
  }
}

async function* multipart(entries: FormEntry[], boundary: string) {
  const lines = (text: string) => text.replace(/\r\n?|\n/g, '\r\n')
  const quoted = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`
  for (const [name, value] of entries) {
    yield `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(lines(name))}`
    if (typeof value === 'string') {
      yield `\r\n\r\n${lines(value)}\r\n`
    } else {
      yield `; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || 'application/octet-stream'}\r\n\r\n`
      yield await value.arrayBuffer()
      yield '\r\n'
    }
  }
  yield `--${boundary}--\r\n`
}

/** Reads one of Node's streams of the kind that only has events, as a form of the package form-data is. */
function drain(stream: any): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const pieces: Uint8Array[] = []
    stream.on('data', (chunk: unknown) => pieces.push(isBufferSource(chunk) ? bytesOf(chunk) : host.encode(`${chunk}`)))
    stream.on('end', () => resolve(joined(pieces))).on('error', reject)
    stream.resume()
  })
}

/** Is `extract` for a Blob or a FormData, ours or a library's, and for a stream that is not iterable. */
function extractParts(init: any): [Content, string?] {
  if (init instanceof Blob) return [blobBytes(init).slice(), init.type]
  if (init.pipe) return [part('fetch').streamOf(() => drain(init)), init.getHeaders?.()['content-type']]
  if (init[Symbol.toStringTag] !== 'FormData')
    return [part('fetch').streamOf(async () => bytesOf(await init.arrayBuffer())), init.type]
  const boundary = `----formdata-${host.seed().toHex()}`
  return [multipart([...init], boundary), `multipart/form-data; boundary=${boundary}`]
}

/** Splits bytes at each occurrence of a mark. In hex, the engine's own search does the work. */
function splitBytes(bytes: Uint8Array, mark: string, limit = Infinity): Uint8Array[] {
  const hex = bytes.toHex()
  const needle = host.encode(mark).toHex()
  const pieces: Uint8Array[] = []
  let start = 0
  for (
    let at = hex.indexOf(needle);
    at >= 0 && pieces.length + 1 < limit;
    at = hex.indexOf(needle, Math.max(at + 1, start))
  ) {
    if (at % 2) continue
    pieces.push(bytes.subarray(start / 2, at / 2))
    start = at + needle.length
  }
  return [...pieces, bytes.subarray(start / 2)]
}

function parameterOf(header: string, name: string): string | undefined {
  const found = [...header.matchAll(/;\s*([\w*-]+)=(?:"([^"]*)"|([^;\s]*))/g)].find(
    (match) => match[1].toLowerCase() === name,
  )
  return (found?.[2] ?? found?.[3])?.replace(/%(22|0A|0D)/g, decodeURIComponent)
}

function parseForm(bytes: Uint8Array, type: string): FormData {
  const form = new FormData()
  if (/^application\/x-www-form-urlencoded\s*(;|$)/i.test(type)) {
    for (const [name, value] of parseQuery(`&${utf8Text(bytes)}`)) form.append(name, value)
    return form
  }
  const boundary = /^multipart\/form-data\s*;/i.test(type) && parameterOf(type, 'boundary')
  if (!boundary) throw new TypeError(`A body of the type "${type}" is not a form`)
  const sections = splitBytes(joined([host.encode('\r\n'), bytes]), `\r\n--${boundary}`).slice(1)
  if (utf8Text(sections.pop()?.subarray(0, 2) ?? new Uint8Array()) !== '--')
    throw new TypeError('The multipart form has no end')
  for (const section of sections) {
    const [head, content] = splitBytes(section, '\r\n\r\n', 2)
    const header = (name: string) => new RegExp(`^${name}:[ \t]*(.*)`, 'im').exec(utf8Text(head))?.[1]
    const disposition = header('content-disposition') ?? ''
    const [name, filename] = [parameterOf(disposition, 'name'), parameterOf(disposition, 'filename')]
    if (name === undefined || !content) throw new TypeError('A part of the multipart form has no name or no content')
    const type = header('content-type') ?? 'text/plain'
    form.append(name, filename === undefined ? utf8Text(content) : new File([content], filename, { type }))
  }
  return form
}

const blobPart = { ...named({ Blob, File, FileReader, FormData }), extractParts, parseForm, fetchData }
