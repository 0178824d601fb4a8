import { parse, stringify } from 'yaml'

export default () => [
  parse('on: [push]\na: &x {b: é}\nc: *x\nd: !!binary aGk=').d.length,
  stringify({ a: ['é', { b: 'two\nlines' }] }),
]
