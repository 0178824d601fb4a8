// Has a schema that holds others work out what it would at its first parse. The value that it is given throws when it
// is touched, so no schema inside it runs, and no refinement, default or transform is called.
function prepareSchema(schema) {
  const type = schema._zod.def?.type
  if (type !== 'object' && type !== 'array' && type !== 'record' && !(type === 'union' && schema._zod.def.discriminator)) return
  __hookwell.prepare(() => {
    const stop = () => {
      throw null
    }
    const untouchable = new Proxy({}, { get: stop, has: stop, ownKeys: stop })
    const value = type === 'array' || type === 'record' ? undefined : untouchable
    schema._zod.parse({ value, issues: [] }, { async: false, preparing: true })
  })
}
