import { formatInTimeZone, fromZonedTime } from 'date-fns-tz'

export default () => [
  formatInTimeZone('2026-07-01T00:00:00Z', 'Australia/Sydney', 'PPpp zzz zzzz'),
  fromZonedTime('2026-01-02 03:04', 'Europe/Paris'),
]
