import dayjs from 'dayjs'
import timezone from 'dayjs/plugin/timezone.js'
import utc from 'dayjs/plugin/utc.js'

dayjs.extend(utc)
dayjs.extend(timezone)

export default () => [
  dayjs('2026-07-01T00:00:00Z').tz('Asia/Kolkata').format(),
  dayjs.tz('2026-11-01 01:30', 'America/Chicago').toISOString(),
  dayjs.tz.guess(),
]
