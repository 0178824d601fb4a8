// Writes ../cldr: the facts of the Unicode CLDR that Intl needs, found by asking Node's Intl how it formats things.
// Run `go generate` in the package's folder after adding a locale, or to follow a later Node.
//
// A template is literal text with parts in braces: {type:text}, or {type} for what the formatter puts in.
import { execFileSync } from 'node:child_process'
import { rmSync, mkdirSync, writeFileSync } from 'node:fs'
import { dateFacts, zoneFacts } from './dates.mjs'
import { currencyDigits, displayNames, numberFacts, wordFacts } from './numbers.mjs'

// A locale with a region has only what differs from its language's.
const locales =
  `en en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-ZA ar cs da de de-AT de-CH el es es-AR es-CL es-CO es-MX
  es-US fi fr fr-BE fr-CA fr-CH he hi hu id it ja ko nb nl nl-BE pl pt pt-PT ro ru sv tr uk vi zh zh-HK zh-TW`.split(
    /\s+/,
  )

const folder = new URL('../cldr/', import.meta.url)

/** @param {string} name @param {Record<string, unknown>} facts */
function write(name, facts) {
  const lines = Object.entries(facts).map(([key, value]) => `${JSON.stringify(key)}:${JSON.stringify(value)}`)
  writeFileSync(new URL(`${name}.json`, folder), `{\n${lines.join(',\n')}\n}\n`)
}

const goRoot = execFileSync('go', ['env', 'GOROOT'], { encoding: 'utf8' }).trim()
const zoneList = execFileSync('unzip', ['-Z1', `${goRoot}/lib/time/zoneinfo.zip`], { encoding: 'utf8' })
  .trim()
  .split('\n')
const { zones, namesByLocale } = zoneFacts(zoneList, locales)

rmSync(folder, { recursive: true, force: true })
mkdirSync(folder)
const all = {}
for (const locale of locales) {
  const { weekInfo } = new Intl.Locale(locale)
  all[locale] = {
    weekInfo,
    ...numberFacts(locale),
    ...wordFacts(locale),
    ...dateFacts(locale),
    ...namesByLocale[locale],
  }
  const parent = locale.includes('-') ? all[locale.split('-')[0]] : {}
  const keys = Object.keys({ ...parent, ...all[locale] })
  const own = keys.filter((key) => JSON.stringify(all[locale][key]) !== JSON.stringify(parent[key]))
  write(locale, Object.fromEntries(own.map((key) => [key, all[locale][key] ?? null])))
}

/** The tags that name each locale: "de-DE" and "de-Latn-DE" are "de". */
const tags = {}
for (const locale of locales.toReversed()) {
  const { language, script, region } = new Intl.Locale(locale).maximize()
  for (const tag of [locale, `${language}-${region}`, `${language}-${script}`, `${language}-${script}-${region}`])
    tags[tag] = locale
}
Object.assign(tags, { no: 'nb', 'no-NO': 'nb', 'zh-Hant': 'zh-TW' })
delete tags['ar-EG'] // Unlike "ar", it has digits of its own.
delete tags['ar-Arab-EG']

write('root', {
  version: process.versions.cldr,
  ...Object.fromEntries(Object.entries(tags).map(([tag, locale]) => [`locale/${tag}`, locale])),
  'values/timeZone': Intl.supportedValuesOf('timeZone'),
  'values/currency': Intl.supportedValuesOf('currency'),
  'values/unit': Intl.supportedValuesOf('unit'),
  ...currencyDigits(),
  ...displayNames(),
  ...zones,
})
