// Formats many things with options drawn by a seeded generator. intl_test.go compares the results with Node's.

export default function ({ locales, count }) {
  let state = 1
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647
  const pick = (...values) => values[Math.floor(random() * values.length)]
  const some = (chance, table) =>
    Object.fromEntries(
      Object.entries(table).flatMap(([name, values]) => (random() < chance ? [[name, pick(...values)]] : [])),
    )

  const number = () =>
    pick(1, 1, -1) *
    pick(
      0,
      1,
      2,
      5,
      21,
      1.005,
      0.5,
      1000,
      999_999,
      1e6,
      1234.5,
      1e15,
      NaN,
      random() * pick(1e-4, 1, 1e2, 1e4, 1e7, 1e10, 1e13),
    )
  const moment = () => Date.UTC(2025, 3) + Math.floor(random() * 270 * 864e5)
  const zone = () => pick('UTC', 'America/New_York', 'Europe/London', 'Europe/Berlin', 'Asia/Tokyo', pick(...zones))
  const zones = Intl.supportedValuesOf('timeZone')
  const [numeric, widths, styles] = [
    ['numeric', '2-digit'],
    ['long', 'short', 'narrow'],
    ['full', 'long', 'medium', 'short'],
  ]
  const digits = () =>
    pick({}, {}, some(0.6, { minimumFractionDigits: [0, 1, 2], maximumFractionDigits: [2, 4] }), {
      maximumSignificantDigits: pick(1, 3),
    })
  const usual = () => ({
    ...digits(),
    ...some(0.15, {
      signDisplay: ['always', 'never', 'exceptZero', 'negative'],
      useGrouping: [false, true, 'min2'],
      roundingMode: ['floor', 'halfEven', 'trunc'],
      minimumIntegerDigits: [2],
    }),
  })
  const word = () =>
    pick('a', 'A', 'á', 'Ä', 'b', 'C', 'z', 'ö', 'ñ', 'ß', 'ss', 'ch', 'я', '9', '10', '02', ' ', '-', '_') +
    pick('', 'a', 'B', '1', 'é')

  const kinds = {
    decimal: () => [
      'NumberFormat',
      {
        ...usual(),
        ...some(0.4, { notation: ['compact', 'compact', 'scientific', 'engineering'], compactDisplay: ['long'] }),
      },
      number(),
    ],
    percent: () => ['NumberFormat', { style: 'percent', ...usual() }, number()],
    currency: () => [
      'NumberFormat',
      {
        style: 'currency',
        currency: pick('USD', 'EUR', 'JPY', 'GBP', 'CHF', 'INR', 'BRL', 'CAD'),
        ...usual(),
        ...some(0.25, { currencyDisplay: ['code', 'narrowSymbol', 'name'], currencySign: ['accounting'] }),
      },
      number(),
    ],
    anyCurrency: () => [
      'NumberFormat',
      { style: 'currency', currency: pick(...Intl.supportedValuesOf('currency')) },
      number(),
    ],
    compactCurrency: () => [
      'NumberFormat',
      { style: 'currency', currency: pick('USD', 'EUR'), notation: 'compact', maximumFractionDigits: 1 },
      number(),
    ],
    unit: () => [
      'NumberFormat',
      { style: 'unit', unit: pick('day', 'megabyte', 'celsius', 'kilometer-per-hour'), unitDisplay: pick(...widths) },
      number(),
    ],
    dateStyle: () => [
      'DateTimeFormat',
      {
        timeZone: zone(),
        ...some(0.7, { dateStyle: styles, timeStyle: styles }),
        ...some(0.2, { hourCycle: ['h12', 'h23'] }),
      },
      moment(),
    ],
    dateFields: () => [
      'DateTimeFormat',
      {
        timeZone: zone(),
        ...pick(
          {},
          { year: pick(...numeric), month: pick(...numeric, ...widths), day: pick(...numeric) },
          some(0.6, { year: numeric, month: [...numeric, ...widths], day: numeric }),
        ),
        ...pick(
          {},
          { hour: pick(...numeric) },
          { hour: pick(...numeric), minute: pick(...numeric), ...some(0.5, { second: numeric }) },
        ),
        ...some(0.25, {
          weekday: widths,
          timeZoneName: ['short', 'long', 'shortOffset', 'longOffset'],
          hourCycle: ['h12', 'h23'],
        }),
      },
      moment(),
    ],
    relative: () => [
      'RelativeTimeFormat',
      some(0.5, { style: widths, numeric: ['auto'] }),
      pick(-2, -1, 0, 1, 2, 5, -21, 1.5, 1000),
      pick('second', 'hours', 'day', 'week', 'month', 'year'),
    ],
    list: () => [
      'ListFormat',
      some(0.5, { style: widths, type: ['disjunction', 'unit'] }),
      ['Ana', 'Bo', 'Iris', 'Otto'].slice(0, pick(0, 1, 2, 3, 4)),
    ],
    plural: () => ['PluralRules', some(0.4, { type: ['ordinal'] }), pick(number(), Math.floor(random() * 2000))],
    collation: () => [
      'Collator',
      some(0.3, { sensitivity: ['base', 'accent'], numeric: [true], caseFirst: ['upper'] }),
      word(),
      word(),
    ],
  }
  const results = {}
  for (const locale of locales) {
    for (const draw of Object.values(kinds)) {
      for (let i = 0; i < count; i++) {
        const [name, options, ...args] = draw()
        const tool = new Intl[name](locale, options)
        results[`${name} ${locale} ${JSON.stringify(options)} ${args}`] = (
          tool.format ??
          tool.select ??
          tool.compare
        ).apply(tool, args)
      }
    }
  }
  return results
}
