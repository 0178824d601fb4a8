/** A number without its sign: digits × 10^exponent. Rounding is in decimal, so 1.005 goes up, as it does in ICU. */
interface Decimal {
  digits: bigint
  exponent: number
}

/** The digits before and after the point, as they are shown. */
interface Shown {
  whole: string
  fraction: string
}

function decimalOf(text: string): Decimal {
  const [, whole, fraction = '', exponent = 0] = /(\d*)\.?(\d+)?(?:e([+-]?\d+))?$/i.exec(text)!
  return { digits: BigInt(whole + fraction), exponent: +exponent - fraction.length }
}

/** Returns the power of ten of the first digit. */
const magnitudeOf = ({ digits, exponent }: Decimal) => (digits ? `${digits}`.length - 1 + exponent : 0)

const roundingModes = 'ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven'

/** Reads the options for digits that NumberFormat and PluralRules share. */
function digitOptions(options: Options, leastFraction: number, mostFraction: number, isCompact: boolean): Options {
  const roundingIncrement = +choice(
    options,
    'roundingIncrement',
    '1 2 5 10 20 25 50 100 200 250 500 1000 2000 2500 5000',
    '1',
  )
  let roundingPriority = choice(options, 'roundingPriority', 'auto morePrecision lessPrecision', 'auto')
  let [minimumFractionDigits, maximumFractionDigits] = ['minimum', 'maximum'].map((end) =>
    amount(options, `${end}FractionDigits`, 0, 100),
  )
  let minimumSignificantDigits = amount(options, 'minimumSignificantDigits', 1, 21)
  let maximumSignificantDigits = amount(options, 'maximumSignificantDigits', minimumSignificantDigits ?? 1, 21)
  const hasSignificant = (minimumSignificantDigits ?? maximumSignificantDigits) !== undefined
  const hasFraction = (minimumFractionDigits ?? maximumFractionDigits) !== undefined
  if (isCompact && !hasSignificant && !hasFraction && roundingPriority === 'auto') {
    ;[maximumFractionDigits, maximumSignificantDigits, roundingPriority] = [0, 2, 'morePrecision']
  }
  if (hasSignificant || roundingPriority !== 'auto') {
    minimumSignificantDigits ??= 1
    maximumSignificantDigits ??= 21
  }
  if (hasSignificant && roundingPriority === 'auto') {
    minimumFractionDigits = maximumFractionDigits = undefined
  } else {
    minimumFractionDigits ??= Math.min(leastFraction, maximumFractionDigits ?? Infinity)
    maximumFractionDigits ??= Math.max(roundingIncrement > 1 ? leastFraction : mostFraction, minimumFractionDigits)
    if (minimumFractionDigits > maximumFractionDigits)
      throw new RangeError('maximumFractionDigits value is out of range.')
  }
  return {
    minimumIntegerDigits: amount(options, 'minimumIntegerDigits', 1, 21, 1),
    minimumFractionDigits,
    maximumFractionDigits,
    minimumSignificantDigits,
    maximumSignificantDigits,
    roundingIncrement,
    roundingMode: choice(options, 'roundingMode', roundingModes, 'halfExpand'),
    roundingPriority,
    trailingZeroDisplay: choice(options, 'trailingZeroDisplay', 'auto stripIfInteger', 'auto'),
  }
}

/** Rounds to a multiple of increment × 10^exponent. */
function rounded(value: Decimal, exponent: number, increment: number, mode: string, isNegative: boolean): Decimal {
  const scaled = value.digits * 10n ** BigInt(Math.max(value.exponent - exponent, 0))
  const step = BigInt(increment) * 10n ** BigInt(Math.max(exponent - value.exponent, 0))
  const [steps, rest] = [scaled / step, scaled % step]
  const direction = mode.replace('half', '').toLowerCase()
  const favoursUp = { ceil: !isNegative, floor: isNegative, expand: true, even: steps % 2n === 1n }[direction] ?? false
  const goesUp = mode.startsWith('half') && rest * 2n !== step ? rest * 2n > step : rest > 0n && favoursUp
  return { digits: (steps + BigInt(goesUp)) * BigInt(increment), exponent }
}

function shownDigits(value: Decimal, isNegative: boolean, o: Options): Shown {
  const byFraction = -o.maximumFractionDigits
  const bySignificant = magnitudeOf(value) - o.maximumSignificantDigits + 1
  const isSignificant =
    o.roundingPriority === 'auto'
      ? !!o.maximumSignificantDigits
      : bySignificant <= byFraction === (o.roundingPriority === 'morePrecision')
  const result = rounded(
    value,
    isSignificant ? bySignificant : byFraction,
    o.roundingIncrement,
    o.roundingMode,
    isNegative,
  )
  const places = Math.max(-result.exponent, 0)
  const text = `${result.digits * 10n ** BigInt(Math.max(result.exponent, 0))}`.padStart(places + 1, '0')
  const fraction = text.slice(text.length - places).replace(/0+$/, '')
  const least = isSignificant ? o.minimumSignificantDigits - magnitudeOf(result) - 1 : o.minimumFractionDigits
  const isStripped = !fraction && o.trailingZeroDisplay === 'stripIfInteger'
  return { whole: text.slice(0, text.length - places), fraction: isStripped ? '' : fraction.padEnd(least, '0') }
}

const pluralLetters: Record<string, string> = { z: 'zero', 1: 'one', t: 'two', f: 'few', m: 'many', '.': 'other' }

function pluralForm(facts: string, { whole, fraction }: Shown, type = 'cardinal'): string {
  const rules = fact(facts, `plural/${type}`)
  if (rules.million && !fraction && /[1-9]\d*0{6}$/.test(whole)) return rules.million
  const table: string | undefined = !fraction
    ? rules.whole
    : /^0+$/.test(fraction)
      ? (rules.zeros ?? rules.whole)
      : rules.fraction
  if (!table) return 'other'
  return pluralLetters[table[+whole < table.length ? +whole : table.length - 100 + +whole.slice(-2)]]
}
