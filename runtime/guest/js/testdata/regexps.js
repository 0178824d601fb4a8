// Holds searching, splitting and replacing against what QuickJS's own code serves: a sticky expression that is tried at
// each position, a limit, and an expression with a property of its own.
import { below, pick, several } from './random.js'

const atoms = ['a', 'B', 'k', 's', '_', '@', '\\?', '`', 'é', 'ſ', '€', '😀', '.', '\\d', '\\w', '\\W', '\\s', '\\S', '[a-c]',
  '[^a]', '[?-A]', '[]', '[^]', '\\x7f', '\\0', '\\n', '[😀a]']
function term(depth) {
  const kind = below(depth ? 8 : 5)
  if (kind === 0) return pick('^', '$', '\\b', '\\B')
  if (kind === 5) return `${pick('(?=', '(?!', '(?<=', '(?<!')}${pattern(depth - 1)})`
  const atom = kind < 5 ? pick(...atoms) : `${pick('(', '(?:')}${pattern(depth - 1)})`
  return atom + pick('', '', '', '?', '*', '+', '*?', '{2}', '{0,2}')
}
const pattern = (depth) => several(2, () => several(3, () => term(depth)).join('')).join('|')
const text = () => several(9, () => pick(...'aAbBkKsS_@?`1 \n\0\x7féſ€😀\u212a', '\ud83d', '')).join('')

function atEachPosition(sticky, text) {
  for (let at = 0; at <= text.length; at += sticky.unicode && text.codePointAt(at) > 0xffff ? 2 : 1) {
    sticky.lastIndex = at
    const match = sticky.exec(text)
    if (match) return match
  }
  return null
}

function replaced(expression, text) {
  const calls = []
  const replacer = (...args) => (calls.push([args, expression.lastIndex, expression.test(text)]), ['é', 7, '', ['$&']][calls.length % 4])
  expression.lastIndex = 1
  return JSON.stringify([['', '€-', '<$&>', replacer].map((by) => [text.replace(expression, by), expression.lastIndex]), calls])
}

export default function () {
  const differences = []
  const shown = (match) => JSON.stringify([match, match?.index])
  for (let i = 0; i < 3000; i++) {
    const [source, flags] = [pattern(below(3)), pick('', '', 'i', 'm', 'u', 'iu', 's')]
    const [searching, sticky] = [new RegExp(source, flags), new RegExp(source, `${flags}y`)]
    const replacing = new RegExp(source, flags + pick('', 'g', 'g', 'gd', 'gy'))
    const marked = Object.assign(new RegExp(replacing), { mark: true })
    for (const subject of several(5, text)) {
      const findsTheSame = shown(searching.exec(subject)) === shown(atEachPosition(sticky, subject))
      const splitsTheSame = shown(subject.split(searching)) === shown(subject.split(searching, 1000))
      const replacesTheSame = replaced(replacing, subject) === replaced(marked, subject)
      if (!findsTheSame || !splitsTheSame || !replacesTheSame)
        differences.push([`${replacing}`, subject.toWellFormed(), findsTheSame, splitsTheSame])
    }
  }
  return differences.slice(0, 10)
}
