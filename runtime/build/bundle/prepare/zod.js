// Has a schema that holds others work out what it would at its first parse. The value that it is given is refused at
// once, or throws when it is touched. So no schema inside it runs, and no refinement, default or transform is called.
function prepareSchema(schema) {
  const { def } = schema._zod
  const readsMembers = def?.type === 'object' || (def?.type === 'union' && def.discriminator)
  if (!readsMembers && def?.type !== 'array' && def?.type !== 'record') return
  __hookwell.prepare(() => {
    const stop = () => {
      throw null
    }
    const value = readsMembers ? new Proxy({}, { get: stop, has: stop, ownKeys: stop }) : undefined
    schema._zod.parse({ value, issues: [] }, { async: false, preparing: true })
  })
}
