import Decimal from 'decimal.js'

export default () => [new Decimal('19.99').times(3).div(7).toFixed(4), Decimal.sqrt(2).toString()]
