/** Lets a class be called without `new`, as the three oldest of Intl may be. */
function callable<Class extends new (...args: any[]) => object>(kind: Class): Class {
  return new Proxy(kind, { apply: (_, __, args) => new kind(...args) })
}

const intlClasses = {
  Collator,
  DateTimeFormat,
  DisplayNames,
  ListFormat,
  Locale,
  NumberFormat,
  PluralRules,
  RelativeTimeFormat,
  Segmenter,
}
named(Object.fromEntries(Object.entries(intlClasses).map(([name, kind]) => [`Intl.${name}`, kind])))

for (const [kind, names] of [
  [DateTimeFormat, ['formatRange', 'formatRangeToParts']],
  [NumberFormat, ['formatRange', 'formatRangeToParts']],
  [PluralRules, ['selectRange']],
  [Locale, ['getCalendars', 'getCollations', 'getHourCycles', 'getNumberingSystems', 'getTextInfo', 'getTimeZones']],
] as const) {
  for (const name of names) {
    const refuse = () => {
      throw lacks(`Intl.${kind.name}'s ${name}`)
    }
    define(kind.prototype, name, refuse, false)
  }
}

const madeBefore = new Map<string, any>()

/** Makes a formatter or a collator, or takes the one that was made for the same arguments, as in a loop or a sort. */
function reused<T>(kind: string, locales: Locales, options: unknown, make: () => T): T {
  if (locales === undefined && options === undefined) return madeBefore.get(kind) ?? madeBefore.set(kind, make()).get(kind)
  const isPlain = options === undefined || (options !== null && Object.getPrototypeOf(options) === Object.prototype)
  if (!isPlain || typeof locales === 'object') return make()
  const key = `${kind} ${locales} ${options && stringify(options)}`
  if (!madeBefore.has(key)) madeBefore.set(key, make())
  return madeBefore.get(key)
}

function dateMethod(needed: string[], defaults: string[]) {
  return (date: Date, locales: Locales, options: unknown) => {
    if (Number.isNaN(date.getTime())) return 'Invalid Date'
    return reused(
      defaults.join(),
      locales,
      options,
      () => new DateTimeFormat(locales, options, needed, defaults).format,
    )(date)
  }
}

function caseMethod(toUpper: boolean) {
  return (given: string, locales: Locales) => {
    const [text, language] = [`${given}`, tagsOf(locales)[0]?.language]
    if (/^(tr|az|lt|el)$/.test(language)) return host.changeCase(language, wellFormed(text), toUpper)
    return toUpper ? text.toUpperCase() : text.toLowerCase()
  }
}

function formatNumber(value: number | bigint, locales: Locales, options: unknown): string {
  return reused('number', locales, options, () => new NumberFormat(locales, options).format)(value.valueOf())
}

const [shownOfDate, shownOfTime] = [dateFields.slice(1), timeFields.slice(0, 3)]

const intlPart = {
  warm,
  Intl: {
    ...intlClasses,
    Collator: callable(Collator),
    DateTimeFormat: callable(DateTimeFormat),
    NumberFormat: callable(NumberFormat),
    getCanonicalLocales: (locales: Locales) => [...new Set(tagsOf(locales).map(spellTag))],
    supportedValuesOf(key: string): string[] {
      const values =
        { calendar: ['gregory'], collation: [], numberingSystem: ['latn'] }[key] ?? fact('root', `values/${key}`)
      if (!values) throw new RangeError(`Invalid key : ${key}`)
      return [...values]
    },
    [Symbol.toStringTag]: 'Intl',
  },
  /** The methods of built-in prototypes, with `this` as their first argument. */
  methods: {
    Number: { toLocaleString: formatNumber },
    BigInt: { toLocaleString: formatNumber },
    Array: {
      toLocaleString: (items: any[], ...args: unknown[]) =>
        Array.from(items, (item) => item?.toLocaleString(...args) ?? '').join(),
    },
    Date: {
      toLocaleString: dateMethod([...dateFields, ...timeFields], [...shownOfDate, ...shownOfTime]),
      toLocaleDateString: dateMethod(dateFields, shownOfDate),
      toLocaleTimeString: dateMethod(timeFields, shownOfTime),
    },
    String: {
      localeCompare: (a: string, b: string, locales: Locales, options: unknown) =>
        reused('collator', locales, options, () => new Collator(locales, options).compare)(a, b),
      toLocaleLowerCase: caseMethod(false),
      toLocaleUpperCase: caseMethod(true),
    },
  } as Record<string, Record<string, (...args: any[]) => unknown>>,
}
