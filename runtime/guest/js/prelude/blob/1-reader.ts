/** The browser's old way to read a Blob, which libraries' builds for browsers still take. */
class FileReader extends EventTarget {
  static readonly EMPTY = 0
  static readonly LOADING = 1
  static readonly DONE = 2

  readyState: number = FileReader.EMPTY
  result: unknown = null
  error: unknown = null
  /** Stands for the read that is going on, so that one that was aborted stays silent. */
  #reading?: object

  static {
    Object.assign(this.prototype, { EMPTY: 0, LOADING: 1, DONE: 2 })
    for (const type of ['loadstart', 'progress', 'load', 'abort', 'error', 'loadend'])
      define(this.prototype, `on${type}`, null)
  }

  #emit(type: string, size: number): void {
    const event = Object.assign(new Event(type), { target: this, lengthComputable: true, loaded: size, total: size })
    Reflect.get(Object(this), `on${type}`)?.call(this, event)
    this.dispatchEvent(event)
  }

  #read(blob: Blob, convert: (bytes: Uint8Array) => unknown): void {
    if (this.readyState === FileReader.LOADING) throw new DOMException('The reader is busy', 'InvalidStateError')
    const [bytes, reading] = [blobBytes(blob), (this.#reading = {})]
    Object.assign(this, { readyState: FileReader.LOADING, result: null })
    for (const type of bytes.length ? ['loadstart', 'progress', 'load', 'loadend'] : ['loadstart', 'load', 'loadend']) {
      setImmediate(() => {
        if (this.#reading !== reading) return
        if (type === 'load') Object.assign(this, { readyState: FileReader.DONE, result: convert(bytes) })
        this.#emit(type, bytes.length)
      })
    }
  }

  readAsArrayBuffer(blob: Blob): void {
    this.#read(blob, (bytes) => bytes.slice().buffer)
  }

  readAsBinaryString(blob: Blob): void {
    this.#read(blob, (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''))
  }

  readAsDataURL(blob: Blob): void {
    this.#read(blob, (bytes) => `data:${blob.type || 'application/octet-stream'};base64,${bytes.toBase64()}`)
  }

  readAsText(blob: Blob, encoding = parameterOf(blob.type, 'charset')): void {
    const marked = (bytes: Uint8Array) =>
      ({ feff: 'utf-16be', fffe: 'utf-16le', efbb: 'utf-8' })[bytes.subarray(0, 2).toHex()]
    this.#read(blob, (bytes) => new TextDecoder(marked(bytes) ?? encoding).decode(bytes))
  }

  abort(): void {
    this.result = null
    if (this.readyState !== FileReader.LOADING) return
    this.readyState = FileReader.DONE
    this.#reading = undefined
    for (const type of ['abort', 'loadend']) this.#emit(type, 0)
  }
}
