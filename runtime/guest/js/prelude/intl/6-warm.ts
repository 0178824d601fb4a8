/** How many of the locales that a script names are warmed, and how many of its time zones. */
const maxWarmed = 4

/** Looks up, before the snapshot, what the usual formats need: in the default locale, and in those that the script names. */
function warm(): void {
  warmLocale(undefined)
  warmLocale(defaultLocale)
  warmZone('UTC')
  prepareNamed('-', /^[a-z]{2}-[A-Z]{2}$/, warmLocale)
  prepareNamed('/', /^[A-Z][a-z]+\/[A-Z][\w/-]+$/, warmZone)
}

/** The script's own strings come first, and then its libraries'. One that is no locale or zone throws, which is harmless. */
function prepareNamed(mark: string, form: RegExp, work: (name: string) => void): void {
  prepareLater((textsWith) => {
    const names = textsWith(mark).filter((text) => text !== defaultLocale && form.test(text))
    for (const name of names.slice(0, maxWarmed)) prepareLater(() => work(name))
  })
}

function warmLocale(locale: string | undefined): void {
  const date = new Date(0)
  formatNumber(1234.5, locale, undefined)
  for (const method of Object.values(intlPart.methods.Date)) method(date, locale)
  for (const currency of ['USD', 'EUR']) new NumberFormat(locale, { style: 'currency', currency }).format(1234.5)
  const styles = wordsOf(dateStyles).flatMap((style) => [{ dateStyle: style }, { dateStyle: style, timeStyle: 'short' }])
  for (const options of [...styles, { year: 'numeric', month: 'long', day: 'numeric' }])
    new DateTimeFormat(locale, options).format(date)
  intlPart.methods.String.localeCompare('a', 'b', locale)
}

/** These are the ways in which libraries for dates find a zone's offset. */
function warmZone(timeZone: string): void {
  const digits = Object.fromEntries(['month', 'day', 'hour', 'minute', 'second'].map((field) => [field, '2-digit']))
  for (const more of [{}, { era: 'short' }, { timeZoneName: 'short' }])
    new DateTimeFormat(defaultLocale, { timeZone, hour12: false, year: 'numeric', ...digits, ...more }).format(0)
  for (const method of Object.values(intlPart.methods.Date)) method(new Date(0), defaultLocale, { timeZone })
}
