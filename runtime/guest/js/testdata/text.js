// Holds searching and changing case against the same methods of a String object, which QuickJS's own code serves.
import { below, pick, several } from './random.js'

const piece = () => pick(...'aAzZ@[`{\0éÉÿµßšŠİıΣσǅŉɡK€😀𐐀𐐨𞤀', '\u0161\u6100', '\ud83d', '\udc00', 'a'.repeat(below(40)), '')
const narrowPiece = () => pick(...'aAzZ\0éÉ', 'z'.repeat(below(40)))
// A long join is a rope, and a long slice shares its characters.
const text = () => {
  const short = several(12, pick(piece, narrowPiece)).join('')
  return pick(short, short, short, 'x'.repeat(600) + short, ('y'.repeat(1100) + short + 'aa').slice(1, -2))
}

export default function () {
  const differences = []
  const compare = (subject, method, ...args) => {
    if (subject[method](...args) !== new String(subject)[method](...args)) differences.push([escape(subject), method, escape(args)])
  }
  for (let code = 0; code < 0x20000; code++) for (const method of ['toLowerCase', 'toUpperCase']) compare(String.fromCodePoint(code), method)
  for (let i = 0; i < 6000; i++) {
    const subject = text()
    const sought = pick(piece(), piece() + piece(), subject.slice(-below(20)))
    const from = pick([], [], [below(subject.length + 3)], [-1], [1.5], [undefined], [2 ** 31 - 1])
    for (const method of ['indexOf', 'lastIndexOf', 'includes', 'startsWith', 'endsWith', 'toLowerCase', 'toUpperCase'])
      compare(subject, method, sought, ...from)
  }
  // These would pass the limit of memory if anything were kept.
  for (let i = 0; i < 150; i++) {
    const large = 'x'.repeat(1e6) + pick('ß', 'İ', 'a')
    large.toUpperCase().includes('y')
    large.replace(/(?:x+)(.)/g, (all) => all).replace(/y/, 'z').indexOf('y')
    try {
      large.replace(/^x{9}|x+/g, (all, at) => (at ? null.thrown : all))
    } catch {}
  }
  return differences.slice(0, 10)
}
