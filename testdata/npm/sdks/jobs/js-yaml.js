import { dump, load } from 'js-yaml'

export default () => [load('a: [1, é]\nb: |\n  text'), dump({ a: { b: [true, 'no'] } })]
