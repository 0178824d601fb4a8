import qs from 'qs'

export default () => [qs.parse('a[b][]=%C3%A9&a[b][]=2&c=d+e'), qs.stringify({ a: { b: ['é', new Date(0)] } })]
