import { DateTime } from 'luxon'

// Gives an order's time and due date in another time zone.
export default ({ request }) => {
  const at = DateTime.fromISO(request.json.created_at).setZone('America/New_York')
  return { ok: true, at: at.toFormat('dd LLL yyyy HH:mm'), due: at.plus({ days: 14 }).toISODate() }
}
