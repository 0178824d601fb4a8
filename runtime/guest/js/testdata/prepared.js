// Libraries whose first use is prepared give what they give on Node, where they are not changed.
import Mustache from 'mustache'
import { z } from 'zod'

const shapes = () => {
  const Node = z.object({ name: z.string().min(1), get children() { return z.array(Node).optional() } })
  return [
    Node,
    z.strictObject({ name: z.string().default('none'), n: z.coerce.number().catch(0), email: z.email().nullish() }),
    z.looseObject({ name: z.literal('a').transform((name) => name.length) }).refine((value) => !value.n, 'no n'),
    z.discriminatedUnion('name', [z.object({ name: z.literal('a'), n: z.int() }), Node.extend({ name: z.literal('') })]),
    z.record(z.string(), z.union([z.string(), z.array(z.lazy(() => Node.partial()))])),
    z.object({}).catchall(z.string()),
  ]
}
const values = [null, [], {}, { name: 'a', n: 1 }, { name: '', email: 'x' }, { name: 'a', children: [{ name: 'b' }, { children: 1 }] }]
const early = shapes()
const list = '{{#children}}<{{name}}>{{/children}}{{^n}}none{{/n}} {{>part}}'

export default function () {
  const parsed = [...early, ...shapes()].map((schema) => values.map((value) => schema.safeParse(value)))
  const rendered = values.map((value) => Mustache.render(list, value ?? {}, { part: '{{{name}}}' }))
  return {
    parsed: parsed.flat().map(({ data, error }) => data ?? error.issues),
    rendered: [...rendered, Mustache.render(list, values[3], {}, ['<{{', '}}>'])],
  }
}
