// The everyday uses of Intl. Each case runs both as an export and in Node, whose answers are the reference.
const attempt = (work) => {
  try {
    return work()
  } catch (error) {
    return error.name
  }
}
const at = new Date('2026-07-04T00:05:09.123Z')

const cases = {
  numbers: () => [
    (1234.5).toLocaleString('en-US', { style: 'currency', currency: 'USD' }),
    (1234567.891).toLocaleString(),
    12345678901234567890n.toLocaleString('de-DE'),
    [1234.5, at, null].toLocaleString('fr'),
    Intl.NumberFormat('en-IN').format('123456789012345678.905'),
    [1, 2].map(new Intl.NumberFormat('en', { style: 'percent' }).format),
    new Intl.NumberFormat('de', { style: 'currency', currency: 'eur' }).formatToParts(-1234.5),
    new Intl.NumberFormat('ja', { style: 'currency', currency: 'JPY' }).resolvedOptions(),
    (1.37).toLocaleString('de-CH', { maximumFractionDigits: 2, minimumFractionDigits: 2, roundingIncrement: 5 }),
  ],
  dates: () => [
    at.toLocaleString(),
    at.toLocaleDateString('en-CA'),
    at.toLocaleTimeString('en-GB', { timeZone: 'asia/kathmandu' }),
    at.toLocaleString('sv', { timeZone: 'America/Los_Angeles' }),
    at.toLocaleDateString('default', { month: 'long' }),
    at.toLocaleDateString([], { hour: 'numeric' }),
    at.toLocaleTimeString('en-US-u-hc-h24'),
    new Date(NaN).toLocaleString(),
    at.toLocaleTimeString('en', { minute: '2-digit', second: '2-digit', fractionalSecondDigits: 2 }),
    new Date(-1e14).toLocaleDateString('en', { era: 'short', timeZone: 'Europe/Paris' }),
    new Intl.DateTimeFormat('en-US', {
      dateStyle: 'full',
      timeStyle: 'long',
      timeZone: 'America/New_York',
    }).formatToParts(at),
    new Intl.DateTimeFormat().resolvedOptions(),
    new Intl.DateTimeFormat('en-GB', { hour: 'numeric', minute: 'numeric', timeZone: 'Etc/UTC' }).resolvedOptions(),
  ],
  everyZone: () =>
    Intl.supportedValuesOf('timeZone').map((timeZone) =>
      new Date('2024-07-04').toLocaleString('en', { timeZone, timeZoneName: 'short' }),
    ),
  order: () => [
    ['C', 'a', 'é', 'B', 'z', 'A', '_', '10', '9'].sort((a, b) => a.localeCompare(b)),
    ['z', 'ä', 'a'].sort(new Intl.Collator('sv').compare),
    ['v10', 'v9', 'v09.1'].sort((a, b) => a.localeCompare(b, undefined, { numeric: true })),
    'a'.localeCompare('Á', 'en', { sensitivity: 'base' }),
    'iI'.toLocaleUpperCase('tr'),
  ],
  others: () => [
    `${new Intl.Locale('ZH-tw', { hourCycle: 'h23' }).maximize()}`,
    Intl.getCanonicalLocales(['EN-us', 'en-US']),
    new Intl.DisplayNames('en', { type: 'region' }).of('DE'),
    [...new Intl.Segmenter().segment('é👩‍👩‍👧a')],
    new Intl.RelativeTimeFormat('en', { numeric: 'auto' }).formatToParts(-1500, 'days'),
    Intl.NumberFormat() instanceof Intl.NumberFormat,
  ],
  refusals: () =>
    [
      () => at.toLocaleString('en_US'),
      () => at.toLocaleString('en', { timeZone: 'Local' }),
      () => at.toLocaleString('en', { month: 'wide' }),
      () => (1).toLocaleString('en', { style: 'currency' }),
      () => at.toLocaleString('en', { dateStyle: 'full', year: 'numeric' }),
      () => at.toLocaleDateString('en', { timeStyle: 'full' }),
      () => new Intl.DateTimeFormat().format(NaN),
    ].map(attempt),
}

export default async function run(inputs) {
  const results = {}
  for (const [name, work] of Object.entries(cases)) results[name] = await work(inputs)
  return results
}
