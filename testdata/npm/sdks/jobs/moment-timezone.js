import moment from 'moment-timezone'

export default () => [
  moment.tz('2026-03-29 02:30', 'Europe/London').format('LLLL z'),
  moment.utc(0).add(90, 'minutes').from(0),
]
