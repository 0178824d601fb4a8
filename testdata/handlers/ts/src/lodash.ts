import _ from 'lodash'

const camel = (v) =>
  _.isArray(v)
    ? v.map(camel)
    : _.isPlainObject(v)
      ? _.mapValues(
          _.mapKeys(v, (_v, k) => _.camelCase(k)),
          camel,
        )
      : v

// Renames an order's members to camelCase, and sums it up.
export default ({ request }) => {
  const order = camel(_.pick(request.json, ['id', 'customer', 'line_items']))
  return {
    ok: true,
    total: _.sumBy(order.lineItems, (item) => item.quantity * Number(item.price)),
    by: _.keys(_.groupBy(order.lineItems, 'vendor')),
  }
}
