// QuickJS splits as the standard spells it out: it compiles the expression again, and calls `exec` at every position.
// For an expression that nobody has changed, searching gives the same pieces many times as fast.
const { exec: ownExec, [Symbol.split]: splitAtEachPosition } = RegExp.prototype
let lastSplitter: { source: string; flags: string; searching: RegExp } | undefined

const splitting = {
  [Symbol.split](this: RegExp, text: string, limit?: number): string[] {
    const isOrdinary = this?.constructor === RegExp && this.exec === ownExec && RegExp[Symbol.species] === RegExp
    if (!isOrdinary || typeof text !== 'string' || !text || limit !== undefined)
      return splitAtEachPosition.call(this, text, limit)
    const { source, flags } = this
    if (source !== lastSplitter?.source || flags !== lastSplitter.flags) {
      lastSplitter = { source, flags, searching: new RegExp(this, `${flags.replace('g', '').replace('y', '')}g`) }
    }
    const { searching } = lastSplitter
    const pieces: string[] = []
    let start = (searching.lastIndex = 0)
    for (let match; (match = searching.exec(text)) && match.index < text.length; ) {
      if (searching.lastIndex === start) {
        searching.lastIndex += text.codePointAt(start)! > 0xffff && /[uv]/.test(flags) ? 2 : 1
        continue
      }
      pieces.push(text.slice(start, match.index))
      for (let i = 1; i < match.length; i++) pieces.push(match[i])
      start = searching.lastIndex
    }
    pieces.push(text.slice(start))
    return pieces
  },
}
define(RegExp.prototype, Symbol.split, splitting[Symbol.split], false)
