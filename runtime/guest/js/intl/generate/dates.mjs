// In a date's template, {M:3} is a month from the locale's fourth list of names, and {d:2} a day of two digits.
const letters = {
  era: 'G',
  year: 'y',
  month: 'M',
  day: 'd',
  weekday: 'E',
  dayPeriod: 'a',
  hour: 'h',
  minute: 'm',
  second: 's',
  fractionalSecond: 'S',
  timeZoneName: 'z',
}

const numeric = [undefined, 'numeric', '2-digit']
const widths = [undefined, 'long', 'short', 'narrow']
const styles = [undefined, 'full', 'long', 'medium', 'short']
const hourCycle = [undefined, 'h12', 'h23']

/** The options of each table. It has an entry for every choice of them; prelude/intl/3-dates.ts counts the same way. */
const tables = {
  date: { weekday: widths, era: widths, year: numeric, month: [...numeric, ...widths.slice(1)], day: numeric },
  time: {
    weekday: widths,
    hour: numeric,
    minute: numeric,
    second: numeric,
    fractionalSecondDigits: [undefined, 3],
    timeZoneName: [undefined, 'short', 'long', 'shortOffset', 'longOffset'],
    hourCycle,
  },
  style: { dateStyle: styles, timeStyle: styles, hourCycle },
}

function choices(table) {
  return Object.entries(table).reduce(
    (all, [name, values]) => all.flatMap((some) => values.map((value) => ({ ...some, [name]: value }))),
    [{}],
  )
}

const at = ({ year = 2009, month = 2, day = 5, hour = 4 }) =>
  new Date(Date.UTC(2000, month, day, hour, 7, 8, 9)).setUTCFullYear(year)
const count = (length, make) => Array.from({ length }, (_, i) => at(make(i)))

/** The moments at which a field takes each of its names. */
const namedFields = {
  month: count(12, (month) => ({ month })),
  weekday: count(7, (i) => ({ day: 1 + i })),
  era: [at({ year: -5 }), at({})],
  dayPeriod: count(24, (hour) => ({ hour })),
}

/** @param {string} locale */
export function dateFacts(locale) {
  const [names, templates, known] = [[], [], new Map()]
  const indexIn = (pool, text) => (pool.includes(text) ? pool.indexOf(text) : pool.push(text) - 1)

  function templateOf(options) {
    // V8 aborts on one of Swiss German's patterns with an era.
    const format = new Intl.DateTimeFormat(locale === 'de-CH' && options.era ? 'de' : locale, {
      ...options,
      timeZone: 'UTC',
    })
    const show = ({ type, value }) => {
      if (type === 'literal') return value
      if (type === 'year') return value.length === 2 ? '{y:2}' : '{y}'
      if (!namedFields[type]) return /^\d\d$/.test(value) ? `{${letters[type]}:2}` : `{${letters[type]}}`
      const texts = namedFields[type].map(
        (moment) => format.formatToParts(moment).find((part) => part.type === type).value,
      )
      return `{${letters[type]}:${indexIn(names, texts.join('|'))}}`
    }
    const signature = JSON.stringify(
      [at({}), at({ month: 8, hour: 0 }), at({ month: 0, day: 7, hour: 16 })].map((moment) =>
        format.formatToParts(moment),
      ),
    )
    if (!known.has(signature)) known.set(signature, format.formatToParts(at({})).map(show).join(''))
    return known.get(signature)
  }

  const someTime = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' }
  const hasField = (options) =>
    ['weekday', 'hour', 'minute', 'second', 'fractionalSecondDigits'].some((name) => options[name])
  const indexes = (table, make) => choices(table).map((options) => indexIn(templates, make(options)))
  const facts = {
    hourCycle: new Intl.DateTimeFormat(locale, { hour: 'numeric' }).resolvedOptions().hourCycle,
    'table/date': indexes(tables.date, templateOf),
    'table/dateAndTime': indexes(tables.date, (options) =>
      templateOf({ ...options, ...someTime })
        .replace(templateOf(someTime), '{time}')
        .replace(templateOf(options), '{date}'),
    ),
    'table/time': indexes(tables.time, (options) => (hasField(options) ? templateOf(options) : '{z}')),
    'table/style': indexes(tables.style, templateOf),
  }
  // One character for each entry, from "#" on.
  for (const name in facts)
    if (Array.isArray(facts[name])) facts[name] = String.fromCharCode(...facts[name].map((index) => index + 35))
  const offsetOf = (timeZoneName, timeZone) => zoneName(locale, timeZone, timeZoneName, at({}))
  const offsets = (width) => [
    offsetOf(width, 'UTC'),
    ...['Etc/GMT-9', 'Etc/GMT+9', 'Asia/Kolkata', 'America/St_Johns'].map((zone) =>
      offsetOf(width, zone)
        .replace('30', '{m}')
        .replace(/0?[953]/, '{h}'),
    ),
  ]
  return {
    ...facts,
    dateNames: names,
    dateTemplates: templates,
    shortOffset: offsets('shortOffset'),
    longOffset: offsets('longOffset'),
  }
}

const zoneFormats = new Map()

function zoneName(locale, timeZone, timeZoneName, moment) {
  const key = [locale, timeZone, timeZoneName].join()
  if (zoneFormats.size > 500) zoneFormats.clear()
  if (!zoneFormats.has(key)) zoneFormats.set(key, new Intl.DateTimeFormat(locale, { timeZone, timeZoneName }))
  return zoneFormats
    .get(key)
    .formatToParts(moment)
    .find((part) => part.type === 'timeZoneName').value
}

/**
 * Finds what each zone is called at each offset that it has had since 1970, by its latest use of that offset. Zones
 * that are called the same in every locale share a number.
 * @param {string[]} zoneList @param {string[]} locales
 */
export function zoneFacts(zoneList, locales) {
  const moments = Array.from({ length: 2 * 58 }, (_, i) => Date.UTC(1970, 6 * i, 15))
  const [zones, groups, byCanonical] = [{}, [], {}]
  for (const zone of zoneList.filter((zone) => zone !== 'Factory')) {
    const canonical = new Intl.DateTimeFormat('en', { timeZone: zone }).resolvedOptions().timeZone
    byCanonical[canonical] ??= namesByOffset(canonical)
    zones[`zone/${zone.toLowerCase()}`] = [canonical === 'UTC' ? canonical : zone, byCanonical[canonical]]
  }
  function namesByOffset(zone) {
    const latest = new Map(moments.map((moment) => [zoneName('en', zone, 'longOffset', moment), moment]))
    const entries = [...latest].flatMap(([offset, moment]) => {
      const nameIn = (locale, width) => zoneName(locale, zone, width, moment).replace(/^.*\d.*$/, '')
      const names = locales.map((locale) => `${nameIn(locale, 'long')}|${nameIn(locale, 'short')}`.replace(/\|$/, ''))
      if (!names.some(Boolean)) return []
      const [, sign = '+', hours = 0, minutes = 0] = /([+-])(\d+):(\d+)/.exec(offset) ?? []
      const text = JSON.stringify(names)
      return [
        [`${sign}1` * (hours * 60 + +minutes), groups.includes(text) ? groups.indexOf(text) : groups.push(text) - 1],
      ]
    })
    return Object.fromEntries(entries)
  }
  const namesOf = (i) => ({ zoneNames: groups.map((text) => JSON.parse(text)[i]) })
  return { zones, namesByLocale: Object.fromEntries(locales.map((locale, i) => [locale, namesOf(i)])) }
}
