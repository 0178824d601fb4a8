type Locales = string | Locale | ArrayLike<string | Locale> | undefined
type Options = Record<string, any>
type Part = { type: string; value: string }

const defaultLocale = 'en-US'
const knownFacts = new Map<string, any>()

/** Returns a fact about a locale, or one member of it, or null. The package intl says what facts there are. */
function fact(locale: string, key: string, member: string | number = ''): any {
  const path = `${locale} ${key} ${member}`
  if (!knownFacts.has(path)) knownFacts.set(path, host.localeFact(locale, key, `${member}`))
  return knownFacts.get(path)
}

/** Keeps the answers of a function of a short text, which must never be changed. */
function remembering<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>()
  return (text) => known.get(text) ?? known.set(text, compute(text)).get(text)!
}

const wordsOf = remembering((words) => words.split(' '))

/** Gives a template's literal texts as they are, and each place as its type and its text. */
const piecesOf = remembering((template) =>
  template.split(/\{(.*?)\}/).flatMap<string | string[]>((piece, i) => (i % 2 ? [piece.split(':')] : piece || [])),
)

/** Fills a template of the facts. `fill` gives the parts for a place, or nothing for one that has its text. */
function filled(template: string, fill: (type: string, text?: string) => Part[] | undefined): Part[] {
  const parts: Part[] = []
  for (const piece of piecesOf(template)) {
    if (typeof piece === 'string') parts.push({ type: 'literal', value: piece })
    else parts.push.apply(parts, fill(piece[0], piece[1]) ?? [{ type: piece[0], value: piece[1] }])
  }
  return parts
}

const textOf = (parts: Part[]) => parts.map((part) => part.value).join('')

function lacks(what: string): RangeError {
  return new RangeError(`${what} is not supported in Hookwell`)
}

function optionsOf(options: unknown): Options {
  if (options === null) throw new TypeError('The options cannot be null')
  return Object(options)
}

/** Reads an option that is one of some words, which are given with spaces between them. */
function choice(options: Options, name: string, words: string, fallback?: string): any {
  const value = options[name]
  if (value === undefined) return fallback
  if (!wordsOf(words).includes(`${value}`)) throw new RangeError(`Value ${value} out of range for the option ${name}`)
  return `${value}`
}

function amount(options: Options, name: string, least: number, most: number, fallback?: number): any {
  const value = options[name]
  if (value === undefined) return fallback
  if (!(value >= least && value <= most)) throw new RangeError(`${name} value is out of range.`)
  return Math.floor(value)
}

const withoutUndefined = (members: Options) =>
  Object.fromEntries(Object.entries(members).filter(([, value]) => value !== undefined))

/** The options that a tag may hold after "-u-", by their keys there. */
const tagKeys: Record<string, string> = {
  ca: 'calendar',
  co: 'collation',
  hc: 'hourCycle',
  kf: 'caseFirst',
  kn: 'numeric',
  nu: 'numberingSystem',
}
const tagPattern =
  /^([a-z]{2,3}|[a-z]{5,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?((?:-(?:[a-z\d]{5,8}|\d[a-z\d]{3}))*)((?:-[a-z\d](?:-[a-z\d]{1,8})+?)*)$/

interface Tag {
  language: string
  script?: string
  region?: string
  baseName: string
  keywords: Record<string, string>
}

const parseTag = remembering((text): Tag => {
  const [, language, script, region, variants, extensions] =
    (text.length < 100 && tagPattern.exec(text.toLowerCase())) || []
  if (!language) throw new RangeError(`Incorrect locale information provided: ${text}`)
  const tag = { language, script: script && script[0].toUpperCase() + script.slice(1), region: region?.toUpperCase() }
  const unicode = /-u((?:-\w{2,})+)/.exec(extensions.split('-x-')[0])?.[1] ?? ''
  const keywords = [...unicode.matchAll(/-(\w\w)\b((?:-\w{3,})*)/g)].map(([, key, value]) => [key, value.slice(1)])
  return {
    ...tag,
    baseName: Object.values(tag).filter(Boolean).join('-') + variants,
    keywords: Object.fromEntries(keywords),
  }
})

function spellTag({ baseName, keywords }: Tag): string {
  if (!Object.keys(keywords).length) return baseName
  const pairs = Object.entries(keywords)
    .sort()
    .flat()
    .filter((piece) => piece && piece !== 'true')
  return pairs.length ? `${baseName}-u-${pairs.join('-')}` : baseName
}

function tagsOf(locales: Locales): Tag[] {
  if (locales === undefined) return []
  const list = typeof locales === 'string' || locales instanceof Locale ? [locales] : Array.from(locales)
  return list.map((locale) => parseTag(`${locale}`))
}

const factsFor = (tag: Tag): string | null => fact('root', `locale/${tag.baseName}`)

interface Chosen {
  /** The locale as resolvedOptions reports it, and the one whose facts are used. */
  locale: string
  facts: string
  /** The options, with those of the tag beneath them. */
  options: Options
}

const fixedOptions = [
  { name: 'calendar', only: 'gregory' },
  { name: 'numberingSystem', only: 'latn' },
  { name: 'collation', only: 'default' },
]

/** Takes the first locale that there are facts for. Where others would fall back to English, this throws. */
function chooseLocale(locales: Locales, given: unknown, needsFacts = true): Chosen {
  // "default" is no language, and is how people ask for the default.
  const asked = tagsOf(locales).filter((tag) => tag.language !== 'default' && tag.language !== 'und')
  const tag = asked.length ? asked.find((tag) => !needsFacts || factsFor(tag)) : parseTag(defaultLocale)
  if (!tag) throw lacks(`The locale ${asked.map(spellTag).join(' or ')}`)
  const own = optionsOf(given)
  const options: Options = Object.create(own)
  for (const [key, value] of Object.entries(tag.keywords)) {
    if (tagKeys[key] && own[tagKeys[key]] === undefined)
      define(options, tagKeys[key], key === 'kn' ? value !== 'false' : value)
  }
  for (const { name, only } of fixedOptions) {
    if ((options[name] ?? only) !== only) throw lacks(`The ${name} "${options[name]}"`)
  }
  return { locale: spellTag(tag), facts: factsFor(tag)!, options }
}

/** What the classes that take a locale share. */
class Localised {
  static supportedLocalesOf(locales: Locales): string[] {
    return tagsOf(locales).filter(factsFor).map(spellTag)
  }
}

class Locale {
  #tag: Tag

  static {
    defineGetters(this.prototype, ['language', 'script', 'region', 'baseName'], (locale: Locale) => locale.#tag)
    defineGetters(this.prototype, Object.values(tagKeys), (locale: Locale) => {
      const { kn = 'false', ...others } = locale.#tag.keywords
      return {
        ...Object.fromEntries(Object.entries(others).map(([key, value]) => [tagKeys[key], value])),
        numeric: kn !== 'false',
      }
    })
  }

  constructor(text: string | Locale, options: Options = {}) {
    const given = parseTag(`${text}`)
    const { language = given.language, script = given.script, region = given.region } = options
    const isChanged = language !== given.language || script !== given.script || region !== given.region
    this.#tag = {
      ...(isChanged ? parseTag([language, script, region].filter(Boolean).join('-')) : given),
      keywords: { ...given.keywords },
    }
    for (const [key, name] of Object.entries(tagKeys))
      if (options[name] !== undefined) this.#tag.keywords[key] = `${options[name]}`
  }

  maximize(): Locale {
    return new Locale(spellTag({ ...this.#tag, baseName: host.likelyLocale(this.#tag.baseName) }))
  }

  minimize(): Locale {
    const full = host.likelyLocale(this.#tag.baseName)
    const [language, script, region] = full.split('-')
    const shortest = [language, `${language}-${region}`, `${language}-${script}`].find(
      (name) => host.likelyLocale(name) === full,
    )
    return new Locale(spellTag({ ...this.#tag, baseName: shortest ?? full }))
  }

  getWeekInfo(): object {
    return { ...fact(chooseLocale(this.#tag.baseName, undefined).facts, 'weekInfo') }
  }

  get weekInfo(): object {
    return this.getWeekInfo()
  }

  toString(): string {
    return spellTag(this.#tag)
  }
}
