/** Work that a library would do at its first use. It is given a way to find the strings that hold a mark. */
type Preparation = (textsWith: (mark: string) => string[]) => void

/** What is left to do before the snapshot. There is no list in a run. */
let preparations: Preparation[] | undefined = []
const maxPreparations = 4096

function prepareLater(work: Preparation): void {
  if (preparations && preparations.push(work) > maxPreparations) preparations.splice(0, maxPreparations / 2)
}

/** Does the latest piece of work, since the export's own code follows its libraries', and says whether there is more. */
function prepareNext(mayGoOn: boolean): boolean {
  const work = mayGoOn && preparations!.pop()
  if (!work) return !!(preparations = undefined)
  try {
    work(host.textsWith)
  } catch {
    // A run that needs this work will meet the same error, where it can be shown.
  }
  return true
}

/** QuickJS makes each built-in function when it is first read, which every run would otherwise do again. */
function makeBuiltIns(): void {
  const arrayIterator = Object.getPrototypeOf([].values())
  const kinds = [
    Object, Function, Array, String, Number, Symbol, RegExp, Date, Map, Set, WeakMap, Promise, Error, ArrayBuffer, Uint8Array,
    Object.getPrototypeOf(Uint8Array),
  ]
  const iterators = [new Map().keys(), new Set().keys(), ''[Symbol.iterator](), ''.matchAll(/./g), (function* () {})()]
  const owners = [
    globalThis, Math, Reflect, ...kinds, ...kinds.map((kind) => kind.prototype), ...iterators.map(Object.getPrototypeOf),
    arrayIterator, Object.getPrototypeOf(arrayIterator), Object.getPrototypeOf(Object.getPrototypeOf(iterators[4])),
  ]
  for (const owner of owners) for (const name of Reflect.ownKeys(owner)) Object.getOwnPropertyDescriptor(owner, name)
}
