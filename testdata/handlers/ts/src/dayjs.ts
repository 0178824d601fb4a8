import dayjs from 'dayjs'
import utc from 'dayjs/plugin/utc'
import timezone from 'dayjs/plugin/timezone'

dayjs.extend(utc)
dayjs.extend(timezone)

// Gives an order's time and due date in another time zone.
export default ({ request }) => {
  const at = dayjs(request.json.created_at).tz('Europe/Berlin')
  return { ok: true, at: at.format('ddd D MMM YYYY HH:mm'), due: at.add(14, 'day').format('YYYY-MM-DD') }
}
