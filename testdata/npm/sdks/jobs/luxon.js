import { DateTime, Duration, Info } from 'luxon'

export default () => {
  const at = DateTime.fromISO('2026-03-08T06:30:00Z', { zone: 'America/New_York' })
  return [
    at.plus({ hours: 1 }).toISO(),
    at.toFormat('cccc d LLLL, h:mm a ZZZZ ZZZZZ'),
    at.toLocaleString(DateTime.DATETIME_FULL),
    at.setZone('Europe/Berlin').setLocale('de').toLocaleString(DateTime.DATETIME_HUGE),
    at.setLocale('fr').toFormat('DDDD'),
    at.setLocale('es').toRelative({ base: at.plus({ days: 3 }) }),
    Duration.fromObject({ hours: 1, minutes: 5 }).toHuman(),
    Info.months('long', { locale: 'pl' }),
    at.setZone('Mars/Olympus').isValid,
    at.startOf('week', { useLocaleWeeks: true }).toISO(),
  ]
}
