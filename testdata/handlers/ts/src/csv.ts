import Papa from 'papaparse'
import { XMLBuilder } from 'fast-xml-parser'

const xml = new XMLBuilder({})

// Writes an order's lines as CSV and as XML.
export default ({ request }) => {
  const rows = request.json.line_items.map(({ id, title, quantity, price, sku }) => ({
    id,
    title,
    quantity,
    price,
    sku,
  }))
  return { ok: true, csv: Papa.unparse(rows), xml: xml.build({ order: { item: rows } }) }
}
