const numericWidths = 'numeric 2-digit'
const textWidths = 'long short narrow'
const dateStyles = 'full long medium short'
const hourCycles = 'h12 h23'

/** The options by which each table of the facts is indexed, as intl/generate/dates.mjs has them. */
const dateTable = {
  weekday: textWidths,
  era: textWidths,
  year: numericWidths,
  month: `${numericWidths} ${textWidths}`,
  day: numericWidths,
}
const timeTable = {
  weekday: textWidths,
  hour: numericWidths,
  minute: numericWidths,
  second: numericWidths,
  fractionalSecondDigits: '3',
  timeZoneName: 'short long shortOffset longOffset',
  hourCycle: hourCycles,
}
const styleTable = { dateStyle: dateStyles, timeStyle: dateStyles, hourCycle: hourCycles }

const fieldLetters: Record<string, string> = {
  G: 'era',
  y: 'year',
  M: 'month',
  d: 'day',
  E: 'weekday',
  a: 'dayPeriod',
  h: 'hour',
  m: 'minute',
  s: 'second',
  S: 'fractionalSecond',
  z: 'timeZoneName',
}

const numericFields = ['year', 'day', 'hour', 'minute', 'second']
const namesOf = remembering((names) => names.split('|'))

const dateFields = ['weekday', 'year', 'month', 'day']
const timeFields = ['hour', 'minute', 'second', 'fractionalSecondDigits']

function lookUp(facts: string, name: string, table: Record<string, string>, options: Options): string {
  let index = 0
  for (const option of Object.keys(table)) {
    const values = wordsOf(table[option])
    index = index * (values.length + 1) + values.indexOf(`${options[option]}`) + 1
  }
  return fact(facts, 'dateTemplates', fact(facts, `table/${name}`).charCodeAt(index) - '#'.charCodeAt(0))
}

function dateTemplate(facts: string, given: Options): string {
  const hourCycle = given.hourCycle && (given.hourCycle < 'h2' ? 'h12' : 'h23')
  const o: Options = { ...given, hourCycle, fractionalSecondDigits: given.fractionalSecondDigits && 3 }
  if (o.dateStyle || o.timeStyle) return lookUp(facts, 'style', styleTable, o)
  if (!o.timeZoneName && !timeFields.some((field) => o[field])) return lookUp(facts, 'date', dateTable, o)
  if (!(o.era ?? o.year ?? o.month ?? o.day)) return lookUp(facts, 'time', timeTable, o)
  return lookUp(facts, 'dateAndTime', dateTable, o)
    .replace('{date}', lookUp(facts, 'date', dateTable, o))
    .replace('{time}', lookUp(facts, 'time', timeTable, { ...o, weekday: undefined }))
}

interface Zone {
  name: string
  offsetAt(ms: number): number
  /** The numbers of its names among a locale's, by its offset in minutes. */
  names: Record<number, number>
}

function zoneNamed(given: string): Zone {
  const [, sign, hours, minutes = '00'] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(given) ?? []
  if (sign)
    return { name: `${sign}${hours}:${minutes}`, offsetAt: () => +`${sign}60` * (+hours * 60 + +minutes), names: {} }
  const [name, names] = fact('root', `zone/${given.toLowerCase()}`) ?? []
  if (!name) throw new RangeError(`Invalid time zone specified: ${given}`)
  return { name, names, offsetAt: (ms) => host.zoneOffset(name, `${ms}`) }
}

function zoneText(facts: string, zone: Zone, seconds: number, width: string): string {
  const isLong = width.startsWith('long')
  const group = width.endsWith('Offset') ? undefined : zone.names[seconds / 60]
  const name = group !== undefined && fact(facts, 'zoneNames', group).split('|')[isLong ? 0 : 1]
  if (name) return name
  const [hours, minutes, rest] = [Math.abs(seconds) / 3600, (Math.abs(seconds) / 60) % 60, Math.abs(seconds) % 60].map(
    Math.floor,
  )
  const template: string = fact(facts, isLong ? 'longOffset' : 'shortOffset')[
    seconds && (seconds > 0 ? 1 : 2) + (seconds % 3600 ? 2 : 0)
  ]
  const afterHours = twoDigits(minutes) + (rest ? /\}(.*)\{/.exec(template)![1] + twoDigits(rest) : '')
  return template.replace('{h}', isLong ? twoDigits(hours) : `${hours}`).replace('{m}', afterHours)
}

const twoDigits = (n: number) => `${n}`.padStart(2, '0')

const dateChoices: Record<string, string> = {
  ...dateTable,
  ...timeTable,
  ...styleTable,
  fractionalSecondDigits: '1 2 3',
  hourCycle: 'h11 h12 h23 h24',
}

/** Reads the options. Without any of the `needed` fields, the `defaults` are shown. */
function dateOptions(options: Options, facts: string, needed: string[], defaults: string[]): Options {
  if (options.dayPeriod !== undefined) throw lacks('The option dayPeriod')
  if (/Generic$/.test(options.timeZoneName)) throw lacks(`The timeZoneName "${options.timeZoneName}"`)
  const o: Options = {}
  for (const name of Object.keys(dateChoices)) o[name] = choice(options, name, dateChoices[name])
  o.fractionalSecondDigits &&= +o.fractionalSecondDigits
  if (options.hour12 !== undefined) o.hourCycle = !options.hour12 ? 'h23' : facts === 'ja' ? 'h11' : 'h12'
  const style = ['dateStyle', 'timeStyle'].find((name) => o[name])
  const field = style && [...dateFields, 'era', ...timeFields, 'timeZoneName'].find((name) => o[name])
  if (field) throw new TypeError(`Can't set option ${field} when ${style} is used`)
  if (o.timeStyle && !needed.includes('hour')) throw new TypeError('Invalid option : timeStyle')
  if (o.dateStyle && !needed.includes('year')) throw new TypeError('Invalid option : dateStyle')
  if (!style && !needed.some((name) => o[name])) for (const name of defaults) o[name] = 'numeric'
  return o
}

class DateTimeFormat extends Localised {
  #locale: string
  #facts: string
  #options: Options
  #zone: Zone
  #template: string

  constructor(
    locales?: Locales,
    given?: unknown,
    needed = [...dateFields, ...timeFields],
    defaults = dateFields.slice(1),
  ) {
    super()
    const { locale, facts, options } = chooseLocale(locales, given)
    ;[this.#locale, this.#facts] = [locale, facts]
    this.#zone = zoneNamed(options.timeZone === undefined ? 'UTC' : `${options.timeZone}`)
    this.#options = dateOptions(options, facts, needed, defaults)
    this.#template = dateTemplate(facts, this.#options)
  }

  resolvedOptions(): Options {
    const { hourCycle: asked, ...fields } = this.#options
    const hourCycle = fields.hour || fields.timeStyle ? (asked ?? fact(this.#facts, 'hourCycle')) : undefined
    // A locale may show a number with more digits than were asked for. Each of these has one digit at this moment.
    for (const { type, value } of this.#parts(Date.UTC(2009, 2, 5, 4, 7, 8), 0)) {
      if (fields[type] && type !== 'year' && /^\d+$/.test(value))
        fields[type] = value.length === 2 ? '2-digit' : 'numeric'
    }
    const common = { locale: this.#locale, calendar: 'gregory', numberingSystem: 'latn', timeZone: this.#zone.name }
    return withoutUndefined({ ...common, hourCycle, hour12: hourCycle && hourCycle < 'h2', ...fields })
  }

  get format(): (date?: Date | number) => string {
    // Node puts a plain space where the locale has a narrow one, but not in formatToParts.
    return (date) => textOf(this.formatToParts(date)).replaceAll('\u202f', ' ')
  }

  formatToParts(date: Date | number = Date.now()): Part[] {
    const ms = new Date(Number(date)).getTime()
    if (Number.isNaN(ms)) throw new RangeError('Invalid time value')
    return this.#parts(ms, this.#zone.offsetAt(ms))
  }

  #parts(ms: number, offset: number): Part[] {
    const [local, o] = [new Date(ms + offset * 1000), this.#options]
    const [year, hour] = [local.getUTCFullYear(), local.getUTCHours()]
    const cycle: string = o.hourCycle ?? fact(this.#facts, 'hourCycle')
    const numbers: Record<string, number> = {
      era: +(year > 0),
      year: year > 0 ? year : 1 - year,
      month: local.getUTCMonth(),
      day: local.getUTCDate(),
      weekday: local.getUTCDay(),
      hour: { h11: hour % 12, h12: hour % 12 || 12, h23: hour, h24: hour || 24 }[cycle]!,
      dayPeriod: hour,
      minute: local.getUTCMinutes(),
      second: local.getUTCSeconds(),
    }
    const show = (type: string, detail?: string): string => {
      if (type === 'timeZoneName')
        return zoneText(this.#facts, this.#zone, offset, o.timeZoneName ?? (o.timeStyle === 'full' ? 'long' : 'short'))
      if (type === 'fractionalSecond')
        return `${local.getUTCMilliseconds()}`.padStart(3, '0').slice(0, o.fractionalSecondDigits)
      if (numericFields.includes(type))
        return detail === '2' ? twoDigits(numbers[type] % 100) : `${numbers[type]}`
      return namesOf(fact(this.#facts, 'dateNames', detail))[numbers[type]]
    }
    return filled(this.#template, (letter, detail) => [
      { type: fieldLetters[letter], value: show(fieldLetters[letter], detail) },
    ])
  }
}
