const digitTypes = ['integer', 'group', 'decimal', 'fraction']
const widths = ['long', 'short', 'narrow']
const currencies = Intl.supportedValuesOf('currency')
/** The currencies whose names are kept, for currencyDisplay: "name", in languages other than English. */
const majorCurrencies = 'AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD INR JPY KRW MXN NOK NZD PLN SEK SGD USD'.split(' ')
const compoundUnits = `kilometer-per-hour mile-per-hour meter-per-second mile-per-gallon liter-per-kilometer
  byte-per-second kilobyte-per-second megabyte-per-second megabit-per-second gigabit-per-second`.split(/\s+/)

const range = (length) => Array.from({ length }, (_, i) => i)

/** @param {Intl.NumberFormatPart[]} parts @param {string[]} open the types whose text is left out */
function template(parts, open = []) {
  const show = ({ type, value }) =>
    digitTypes.includes(type)
      ? '{n}'
      : type === 'literal'
        ? value
        : open.includes(type)
          ? `{${type}}`
          : `{${type}:${value}}`
  return parts
    .map(show)
    .join('')
    .replace(/(\{n\})+/g, '{n}')
}

/** Returns the templates of a number with no sign, with a minus and with a plus. */
function bySign(locale, options, value = 5) {
  const [plain, signed] = ['auto', 'always'].map(
    (signDisplay) => new Intl.NumberFormat(locale, { ...options, signDisplay }),
  )
  return [plain.formatToParts(value), plain.formatToParts(-value), signed.formatToParts(value)].map((parts) =>
    template(parts, ['currency']),
  )
}

/** Returns a template for each plural form that differs from "other". */
function byPlural(locale, partsOf, samples = [...range(120), 1.5, 0.5, 1e6]) {
  const rules = new Intl.PluralRules(locale)
  const forms = {}
  for (const sample of samples.toReversed()) forms[rules.select(sample)] = sample
  const texts = Object.entries(forms).map(([form, sample]) => [form, template(partsOf(sample))])
  const [, other] = texts.find(([form]) => form === 'other') ?? texts[0]
  return { ...Object.fromEntries(texts.filter(([, text]) => text !== other)), other }
}

function symbols(locale, options) {
  const format = new Intl.NumberFormat(locale, { ...options, minimumFractionDigits: 1 })
  const texts = (value, type) =>
    format
      .formatToParts(value)
      .filter((part) => part.type === type)
      .map((part) => part.value)
  return {
    decimal: texts(1, 'decimal')[0],
    group: texts(1e9, 'group')[0],
    laterGroup: texts(1e9, 'integer').at(-2).length,
    leastGrouped: texts(1000, 'group').length ? 4 : 5,
    nan: texts(NaN, 'nan')[0],
    infinity: texts(Infinity, 'infinity')[0],
  }
}

/** Returns, for each power of ten up to the 14th, the power by which it is divided and its templates. */
function compact(locale, options, templatesOf) {
  const format = new Intl.NumberFormat(locale, { ...options, notation: 'compact', useGrouping: false })
  return range(15).map((power) => {
    const shown = format.formatToParts(2 * 10 ** power).find((part) => part.type === 'integer').value.length
    const divisor = power - shown + 1
    return divisor ? [divisor, templatesOf(format, power, divisor)] : 0
  })
}

function compactDecimal(locale, compactDisplay) {
  return compact(locale, { compactDisplay, maximumFractionDigits: 1 }, (format, power, divisor) => {
    const least = 10 ** (power - divisor)
    const partsOf = (sample) => format.formatToParts(sample * 10 ** divisor)
    const samples = [...range(Math.min(9 * least, 120)).map((i) => least + i), least + 0.5, least + 1.5]
    // French and Italian have a word for exactly a thousand, with no number.
    const exact = least === 1 && !template(partsOf(1)).includes('{n}') && { 1: template(partsOf(1)) }
    return { ...byPlural(locale, partsOf, exact ? samples.slice(1) : samples), ...exact }
  })
}

/** @param {string} locale */
export function numberFacts(locale) {
  const money = { style: 'currency', currency: 'USD' }
  const scientific = new Intl.NumberFormat(locale, { notation: 'scientific' }).formatToParts(5e-5)
  const facts = {
    symbols: symbols(locale, {}),
    'symbols/standard': symbols(locale, money),
    'symbols/accounting': symbols(locale, { ...money, currencySign: 'accounting' }),
    exponent: ['exponentSeparator', 'exponentMinusSign'].map(
      (type) => scientific.find((part) => part.type === type).value,
    ),
    'sign/decimal': bySign(locale, {}),
    'sign/percent': bySign(locale, { style: 'percent' }),
    'compact/short': compactDecimal(locale, 'short'),
    'compact/long': compactDecimal(locale, 'long'),
  }
  // A space is put between a number and a letter, so templates are found with a currency that has none.
  const options = { style: 'currency', currency: 'INR', currencyDisplay: 'narrowSymbol' }
  facts['sign/standard'] = bySign(locale, options)
  facts['sign/accounting'] = bySign(locale, { ...options, currencySign: 'accounting' })
  facts['compact/currency'] = compact(locale, options, (_, power) =>
    bySign(locale, { ...options, notation: 'compact' }, 2 * 10 ** power),
  )
  facts.currencies = {}
  for (const currency of currencies) {
    const formatOf = (currencyDisplay, more) =>
      new Intl.NumberFormat(locale, { style: 'currency', currency, currencyDisplay, ...more })
    const shown = ['symbol', 'narrowSymbol'].map(
      (display) =>
        formatOf(display)
          .formatToParts(1)
          .find((part) => part.type === 'currency').value,
    )
    if (shown.some((symbol) => symbol !== currency)) facts.currencies[currency] = [...new Set(shown)].join('|')
    if (locale !== 'en' && !majorCurrencies.includes(currency)) continue
    const named = formatOf('name', { minimumFractionDigits: 0, maximumFractionDigits: 1 })
    facts[`currency/${currency}`] = byPlural(locale, (sample) => named.formatToParts(sample))
  }
  for (const unit of [...Intl.supportedValuesOf('unit'), ...compoundUnits]) {
    facts[`unit/${unit}`] = widths.map((unitDisplay) => {
      const format = new Intl.NumberFormat(locale, { style: 'unit', unit, unitDisplay })
      return byPlural(locale, (sample) => format.formatToParts(sample))
    })
  }
  return facts
}

/** Returns a letter for the plural form of each whole number. Past the table's end, its last hundred repeat. */
function pluralTable(locale, options, length, fraction = 0) {
  const rules = new Intl.PluralRules(locale, options)
  const table = range(length)
    .map((n) => ({ one: '1', other: '.' })[rules.select(n + fraction)] ?? rules.select(n + fraction)[0])
    .join('')
  return table.replace(/(.{100})\1+$/, '$1')
}

/** @param {string} locale */
export function wordFacts(locale) {
  const rulesOf = (type) => new Intl.PluralRules(locale, { type })
  const facts = {
    'plural/cardinal': {
      forms: rulesOf('cardinal').resolvedOptions().pluralCategories,
      million: rulesOf('cardinal').select(1e6),
      whole: pluralTable(locale, {}, 200),
      zeros: pluralTable(locale, { minimumFractionDigits: 1 }, 200),
      fraction: pluralTable(locale, {}, 200, 0.5),
    },
    'plural/ordinal': {
      forms: rulesOf('ordinal').resolvedOptions().pluralCategories,
      whole: pluralTable(locale, { type: 'ordinal' }, 1100),
    },
  }
  for (const style of widths) {
    const [always, auto] = ['always', 'auto'].map((numeric) => new Intl.RelativeTimeFormat(locale, { style, numeric }))
    for (const unit of ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year']) {
      const [past, future] = [-1, 1].map((sign) =>
        byPlural(locale, (sample) => always.formatToParts(sign * sample, unit)),
      )
      const words = [-2, -1, 0, 1, 2]
        .filter((n) => auto.format(n, unit) !== always.format(n, unit))
        .map((n) => [n, auto.format(n, unit)])
      facts[`relative/${style}/${unit}`] = { past, future, ...Object.fromEntries(words) }
    }
    for (const type of ['conjunction', 'disjunction', 'unit']) {
      const item = locale === 'he' ? 'ק' : 'Q' // Hebrew has a hyphen before other scripts.
      const between = (length) =>
        new Intl.ListFormat(locale, { type, style }).format(Array(length).fill(item)).split(item).slice(1, -1)
      facts[`list/${style}/${type}`] = [...between(2), ...between(4)]
    }
  }
  return facts
}

export function currencyDigits() {
  const digitsOf = (currency) =>
    new Intl.NumberFormat('en', { style: 'currency', currency }).resolvedOptions().maximumFractionDigits
  return {
    currencyDigits: Object.fromEntries(
      currencies.map((code) => [code, digitsOf(code)]).filter(([, digits]) => digits !== 2),
    ),
  }
}

/** Returns the English names of regions, languages and currencies. */
export function displayNames() {
  const pairs = range(26 * 26).map((i) => String.fromCharCode(97 + Math.floor(i / 26), 97 + (i % 26)))
  const codes = { region: pairs.map((code) => code.toUpperCase()), language: pairs, currency: currencies }
  const namesOf = (type) => {
    const names = new Intl.DisplayNames('en', { type, fallback: 'none' })
    return Object.fromEntries(codes[type].map((code) => [code, names.of(code)]))
  }
  return Object.fromEntries(Object.keys(codes).map((type) => [`names/${type}`, namesOf(type)]))
}
