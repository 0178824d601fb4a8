function numberOptions(options: Options): Options {
  const style = choice(options, 'style', 'decimal percent currency unit', 'decimal')
  const notation = choice(options, 'notation', 'standard scientific engineering compact', 'standard')
  const ofStyle: Options = {}
  let fraction = [0, style === 'percent' ? 0 : 3]
  if (style === 'currency') {
    if (options.currency === undefined) throw new TypeError('Currency code is required with currency style.')
    if (!/^[a-z]{3}$/i.test(options.currency)) throw new RangeError(`Invalid currency code : ${options.currency}`)
    ofStyle.currency = `${options.currency}`.toUpperCase()
    ofStyle.currencyDisplay = choice(options, 'currencyDisplay', 'code symbol narrowSymbol name', 'symbol')
    ofStyle.currencySign = choice(options, 'currencySign', 'standard accounting', 'standard')
    fraction = Array(2).fill(fact('root', 'currencyDigits', ofStyle.currency) ?? 2)
  } else if (style === 'unit') {
    if (options.unit === undefined) throw new TypeError('Unit is required with unit style.')
    ofStyle.unit = `${options.unit}`
    ofStyle.unitDisplay = choice(options, 'unitDisplay', 'long short narrow', 'short')
  }
  const isCompact = notation === 'compact'
  const grouping = options.useGrouping
  const isUsual = grouping === undefined || grouping === 'true' || grouping === 'false'
  return {
    style,
    ...ofStyle,
    ...digitOptions(options, fraction[0], fraction[1], isCompact),
    notation,
    useGrouping: isUsual
      ? isCompact
        ? 'min2'
        : 'auto'
      : grouping === true
        ? 'always'
        : !!grouping && choice(options, 'useGrouping', 'min2 auto always'),
    compactDisplay: isCompact ? choice(options, 'compactDisplay', 'short long', 'short') : undefined,
    signDisplay: choice(options, 'signDisplay', 'auto never always exceptZero negative', 'auto'),
  }
}

/** Returns a value as decimal text, with its sign. A string or a BigInt keeps all its digits. */
function exactly(value: unknown): string {
  if (typeof value === 'bigint') return `${value}`
  if (typeof value === 'string' && /^[+-]?\d{1,300}(\.\d{1,300})?$/.test(value)) return value
  return Object.is(Number(value), -0) ? '-0' : `${Number(value)}`
}

/** The indexes of the templates that the facts have for each sign. */
const [unsigned, minus, plus] = [0, 1, 2]

function signOf(display: string, isNegative: boolean, isZero: boolean): number {
  if (display === 'never' || (isZero && (display === 'exceptZero' || display === 'negative'))) return unsigned
  return isNegative ? minus : display === 'always' || display === 'exceptZero' ? plus : unsigned
}

const around = (template: string, inner: Part[]) => filled(template, (type) => (type === 'n' ? inner : undefined))

/** Puts a currency in its template, with a space where a letter would touch the digits. */
function withCurrency(template: string, symbol: string, digits: Part[]): Part[] {
  const isFinite = digits[0].type === 'integer'
  if (isFinite && /[^\p{S}\p{Z}]$/u.test(symbol)) template = template.replace('{currency}{n}', '{currency}\u00a0{n}')
  if (isFinite && /^[^\p{S}\p{Z}]/u.test(symbol)) template = template.replace('{n}{currency}', '{n}\u00a0{currency}')
  // The dot at the end of an Arabic symbol is kept on its side.
  if (/\p{Script=Arabic}\.$/u.test(symbol)) template = template.replace('{currency}', '{currency}\u200f')
  return filled(template, (type) =>
    type === 'n' ? digits : type === 'currency' ? [{ type, value: symbol }] : undefined,
  )
}

class NumberFormat extends Localised {
  #locale: string
  #facts: string
  #options: Options
  /** The currency's symbol, unless the number is not money or its currency is written out. */
  #symbol?: string
  /** The templates, by plural form, of a unit or of a currency's name. */
  #words?: Record<string, string>

  constructor(locales?: Locales, given?: unknown) {
    super()
    const { locale, facts, options } = chooseLocale(locales, given)
    const o = numberOptions(options)
    ;[this.#locale, this.#facts, this.#options] = [locale, facts, o]
    if (o.style === 'unit') {
      this.#words = fact(facts, `unit/${o.unit}`, ['long', 'short', 'narrow'].indexOf(o.unitDisplay))
      if (!this.#words) throw lacks(`The unit "${o.unit}"`)
    } else if (o.currencyDisplay === 'name') {
      this.#words = fact(facts, `currency/${o.currency}`)
      if (!this.#words) throw lacks(`The name of the currency ${o.currency} in ${locale}`)
    } else if (o.currency) {
      const [symbol, narrow = symbol] = (fact(facts, 'currencies', o.currency) ?? o.currency).split('|')
      this.#symbol = { symbol, narrowSymbol: narrow, code: o.currency }[o.currencyDisplay as string]
    }
  }

  resolvedOptions(): Options {
    return withoutUndefined({ locale: this.#locale, numberingSystem: 'latn', ...this.#options })
  }

  get format(): (value: unknown) => string {
    return (value) => textOf(this.formatToParts(value))
  }

  formatToParts(given: unknown): Part[] {
    const [o, facts, text] = [this.#options, this.#facts, exactly(given)]
    const currencySign = o.signDisplay === 'never' ? 'standard' : o.currencySign
    const symbols = fact(facts, this.#symbol ? `symbols/${currencySign}` : 'symbols')
    const isNegative = text[0] === '-'
    const special = text === 'NaN' ? 'nan' : text.endsWith('Infinity') ? 'infinity' : undefined
    const { shown, power, compact } = special
      ? { shown: undefined, power: 0, compact: undefined }
      : this.#scale(decimalOf(text), isNegative)
    const sign = signOf(
      o.signDisplay,
      isNegative,
      shown ? !/[1-9]/.test(shown.whole + shown.fraction) : special === 'nan',
    )
    let digits = shown ? this.#digits(shown, symbols) : [{ type: special!, value: symbols[special!] }]
    if (shown && /scientific|engineering/.test(o.notation)) {
      const [separator, minusSign] = fact(facts, 'exponent')
      digits.push({ type: 'exponentSeparator', value: separator })
      if (power < 0) digits.push({ type: 'exponentMinusSign', value: minusSign })
      digits.push({ type: 'exponentInteger', value: `${Math.abs(power)}` })
    }
    if (this.#symbol) return withCurrency((compact ?? fact(facts, `sign/${currencySign}`))[sign], this.#symbol, digits)
    if (compact) {
      const exact = !isNegative && !shown!.fraction && compact[shown!.whole]
      digits = around(exact || (compact[pluralForm(facts, shown!)] ?? compact.other), digits)
    }
    const signed = around(fact(facts, o.style === 'percent' ? 'sign/percent' : 'sign/decimal')[sign], digits)
    if (!this.#words) return signed
    const whole =
      shown && (power > 0 ? { whole: shown.whole + shown.fraction.padEnd(power, '0'), fraction: '' } : shown)
    return around(this.#words[whole ? pluralForm(facts, whole) : 'other'] ?? this.#words.other, signed)
  }

  /** Divides a number by the power of ten that its notation asks for, and rounds it. */
  #scale(value: Decimal, isNegative: boolean): { shown: Shown; power: number; compact: any } {
    const o = this.#options
    if (o.style === 'percent') value.exponent += 2
    const at = (magnitude: number) => {
      const table = o.notation === 'compact' && `compact/${this.#symbol ? 'currency' : o.compactDisplay}`
      const entry = table && fact(this.#facts, table, Math.min(Math.max(magnitude, 0), 14))
      const power = entry
        ? entry[0]
        : ({ scientific: magnitude, engineering: Math.floor(magnitude / 3) * 3 }[o.notation as string] ?? 0)
      return {
        shown: shownDigits({ ...value, exponent: value.exponent - power }, isNegative, o),
        power,
        compact: entry?.[1],
      }
    }
    const magnitude = magnitudeOf(value)
    const first = at(magnitude)
    // Rounding may carry into another digit, as 999.9K does into 1M.
    const hasCarried =
      o.notation !== 'standard' && first.shown.whole.length + first.power > magnitude + 1 && first.shown.whole !== '0'
    return hasCarried ? at(magnitude + 1) : first
  }

  #digits({ whole, fraction }: Shown, symbols: Options): Part[] {
    const { minimumIntegerDigits, useGrouping } = this.#options
    let rest = whole.padStart(minimumIntegerDigits, '0')
    const parts: Part[] = fraction
      ? [
          { type: 'decimal', value: symbols.decimal },
          { type: 'fraction', value: fraction },
        ]
      : []
    const leastGrouped = { always: 4, min2: 5, auto: symbols.leastGrouped }[useGrouping as string] ?? Infinity
    for (let size = 3, groups = rest.length >= leastGrouped; groups && rest.length > size; size = symbols.laterGroup) {
      parts.unshift({ type: 'group', value: symbols.group }, { type: 'integer', value: rest.slice(-size) })
      rest = rest.slice(0, -size)
    }
    return [{ type: 'integer', value: rest }, ...parts]
  }
}
