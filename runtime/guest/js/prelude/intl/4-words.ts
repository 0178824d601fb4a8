class PluralRules extends Localised {
  #chosen: Chosen
  #options: Options

  constructor(locales?: Locales, given?: unknown) {
    super()
    const { options } = (this.#chosen = chooseLocale(locales, given))
    this.#options = {
      type: choice(options, 'type', 'cardinal ordinal', 'cardinal'),
      ...digitOptions(options, 0, 3, false),
    }
  }

  resolvedOptions(): Options {
    const pluralCategories = [...fact(this.#chosen.facts, `plural/${this.#options.type}`).forms]
    return withoutUndefined({ locale: this.#chosen.locale, ...this.#options, pluralCategories })
  }

  select(value: number): string {
    if (!Number.isFinite(+value)) return 'other'
    return pluralForm(
      this.#chosen.facts,
      shownDigits(decimalOf(`${+value}`), value < 0, this.#options),
      this.#options.type,
    )
  }
}

class RelativeTimeFormat extends Localised {
  #chosen: Chosen
  #options: Options

  constructor(locales?: Locales, given?: unknown) {
    super()
    const { options } = (this.#chosen = chooseLocale(locales, given))
    this.#options = {
      style: choice(options, 'style', textWidths, 'long'),
      numeric: choice(options, 'numeric', 'always auto', 'always'),
    }
  }

  resolvedOptions(): Options {
    return { locale: this.#chosen.locale, ...this.#options, numberingSystem: 'latn' }
  }

  format(value: number, unit: string): string {
    return textOf(this.formatToParts(value, unit))
  }

  formatToParts(given: number, units: string): Part[] {
    const [value, unit, { facts }] = [+given, `${units}`.replace(/s$/, ''), this.#chosen]
    const words = fact(facts, `relative/${this.#options.style}/${unit}`)
    if (!words || !Number.isFinite(value)) throw new RangeError(`${given} ${units} is not a relative time`)
    if (this.#options.numeric === 'auto' && words[value]) return [{ type: 'literal', value: words[value] }]
    const forms = value < 0 || Object.is(value, -0) ? words.past : words.future
    const digits = new NumberFormat(facts).formatToParts(Math.abs(value)).map((part) => ({ ...part, unit }))
    return around(forms[new PluralRules(facts).select(value)] ?? forms.other, digits)
  }
}

class ListFormat extends Localised {
  #chosen: Chosen
  #options: Options

  constructor(locales?: Locales, given?: unknown) {
    super()
    const { options } = (this.#chosen = chooseLocale(locales, given))
    this.#options = {
      type: choice(options, 'type', 'conjunction disjunction unit', 'conjunction'),
      style: choice(options, 'style', textWidths, 'long'),
    }
  }

  resolvedOptions(): Options {
    return { locale: this.#chosen.locale, ...this.#options }
  }

  format(list?: Iterable<string>): string {
    return textOf(this.formatToParts(list))
  }

  formatToParts(list: Iterable<string> = []): Part[] {
    const items = [...list]
    const [pair, first, middle, last] = fact(this.#chosen.facts, `list/${this.#options.style}/${this.#options.type}`)
    return items.flatMap((value, i) => {
      if (typeof value !== 'string') throw new TypeError(`A list may hold only strings, and not ${typeof value}`)
      const link = i === 0 ? '' : items.length === 2 ? pair : i === items.length - 1 ? last : i === 1 ? first : middle
      const element = { type: 'element', value }
      return link ? [{ type: 'literal', value: this.#before(value, link) }, element] : [element]
    })
  }

  /** Spanish and Hebrew change their "and" and "or" for the word that follows. */
  #before(word: string, link: string): string {
    if (this.#chosen.facts === 'he') return /^\p{Script=Hebrew}/u.test(word) ? link : link.replace(/ו$/, 'ו-')
    if (!this.#chosen.facts.startsWith('es')) return link
    if (/^(i|hi(?![ae]))/i.test(word)) return link.replace(' y ', ' e ')
    return /^(h?o|8|11( |$))/i.test(word) ? link.replace(' o ', ' u ') : link
  }
}

class DisplayNames extends Localised {
  #options: Options

  constructor(locales: Locales, given: unknown) {
    super()
    const { locale, facts, options } = chooseLocale(locales, given)
    const { type, style = 'long' } = options
    if (facts !== 'en' || style !== 'long' || !fact('root', `names/${type}`))
      throw lacks(`A ${style} name of a ${type} in ${locale}`)
    this.#options = { locale, style, type, fallback: choice(options, 'fallback', 'code none', 'code') }
  }

  resolvedOptions(): Options {
    return { ...this.#options }
  }

  of(code: string): string | undefined {
    const { type, fallback } = this.#options
    if (!(type === 'currency' ? /^[a-z]{3}$/i : /^[a-z]{2}$/i).test(code))
      throw lacks(`The name of the ${type} "${code}"`)
    const name = fact('root', `names/${type}`)[type === 'language' ? code.toLowerCase() : code.toUpperCase()]
    return name ?? (fallback === 'code' ? code : undefined)
  }
}

/** How Go's collator is told each sensitivity. */
const strengths: Record<string, string> = {
  base: '-u-ks-level1',
  accent: '-u-ks-level2',
  case: '-u-kc-true-ks-level1',
  variant: '',
}

/** The scripts that languages sort before Latin. */
const firstScripts: Record<string, string> = {
  ar: 'Arabic',
  bg: 'Cyrillic',
  el: 'Greek',
  he: 'Hebrew',
  hi: 'Devanagari',
  ko: 'Hangul',
  ru: 'Cyrillic',
  uk: 'Cyrillic',
  zh: 'Han',
}

class Collator {
  #options: Options
  #tag: string

  static supportedLocalesOf = (locales: Locales) => tagsOf(locales).map(spellTag)

  constructor(locales?: Locales, given?: unknown) {
    const { locale, options } = chooseLocale(locales, given, false)
    const { baseName, language } = parseTag(locale)
    this.#options = {
      locale,
      usage: choice(options, 'usage', 'sort search', 'sort'),
      sensitivity: choice(options, 'sensitivity', 'base accent case variant', 'variant'),
      ignorePunctuation: !!options.ignorePunctuation,
      collation: 'default',
      numeric: !!options.numeric,
      caseFirst: choice(options, 'caseFirst', 'upper lower false', language === 'da' ? 'upper' : 'false'),
    }
    // Go has the order of Norwegian only for Nynorsk.
    this.#tag = baseName.replace(/^n[bo]\b/, 'nn') + strengths[this.#options.sensitivity]
  }

  resolvedOptions(): Options {
    return { ...this.#options }
  }

  get compare(): (a: string, b: string) => number {
    const { ignorePunctuation, numeric, caseFirst } = this.#options
    const script = firstScripts[this.#tag.split('-')[0]]
    const firstLetters = script && new RegExp(`(?=\\p{L})\\p{Script=${script}}`, 'gu')
    if (!ignorePunctuation && !numeric && caseFirst !== 'upper' && !firstLetters)
      return (a, b) => host.collate(this.#tag, wellFormed(a), wellFormed(b))
    // Go's collator lacks all of these, so the texts are changed to the same effect.
    const prepared = (given: string) => {
      let text = wellFormed(given)
      if (ignorePunctuation) text = text.replace(/[\p{P}\s]/gu, '')
      if (numeric) text = text.replace(/0*(\d+)/g, (_, digits) => `${digits.length}`.padStart(7, '0') + digits)
      if (caseFirst === 'upper')
        text = text.replace(/(\p{Lu})|[^ß]/gu, (letter, upper) => (upper ? letter.toLowerCase() : letter.toUpperCase()))
      return firstLetters ? text.replace(firstLetters, '9$&') : text
    }
    return (a, b) => host.collate(this.#tag, prepared(a), prepared(b))
  }
}

class Segmenter {
  #options: Options

  static supportedLocalesOf = Collator.supportedLocalesOf

  constructor(locales?: Locales, given?: unknown) {
    const { locale, options } = chooseLocale(locales, given, false)
    this.#options = { locale, granularity: choice(options, 'granularity', 'grapheme word sentence', 'grapheme') }
  }

  resolvedOptions(): Options {
    return { ...this.#options }
  }

  segment(text: string) {
    if (this.#options.granularity !== 'grapheme') throw lacks(`Segmenting by ${this.#options.granularity}`)
    const input = `${text}`
    let end = 0
    const segments = host
      .graphemes(wellFormed(input))
      .map(({ length }) => ({ segment: input.slice(end, (end += length)), index: end - length, input }))
    return {
      [Symbol.iterator]: () => segments.values(),
      containing: (at = 0) => (at < input.length ? segments.findLast(({ index }) => index <= at) : undefined),
    }
  }
}
