/** What tells the steps that the running code is inside, outermost first. It is the bundle's AsyncLocalStorage. */
interface StepContext {
  getStore(): string[] | undefined
  run<Result>(steps: string[], work: () => Result): Result
}

let stepContext: StepContext | undefined

/** The prelude's own awaits lose the context, so a function must ask before its first. */
function enclosingSteps(): string[] | undefined {
  return stepContext?.getStore()
}

function makeStep(context?: StepContext) {
  stepContext = context
  return async function step(name: string, work: () => unknown): Promise<unknown> {
    if (typeof name !== 'string' || typeof work !== 'function')
      throw new TypeError('A step is a name and a function, as in step("charge", async () => {…})')
    const failure = new Error()
    const outer = enclosingSteps() ?? []
    const args = { name: wellFormed(name) }
    const kept = await call(failure, 'step.begin', args)
    // Every attempt gets the result as it is stored, so that a Date is text in the first too.
    if (kept.meta.found) return kept.body.length ? parse(utf8Text(kept.body)) : undefined
    const text = stringify(await context!.run([...outer, args.name], work))
    await call(failure, 'step.end', args, text)
    return text === undefined ? undefined : parse(text)
  }
}

function makeWorkflows() {
  return Object.freeze({
    __proto__: nothingElse('workflows'),
    async create({ params, runAt, ...others }: { params?: unknown; runAt?: unknown } = {}): Promise<unknown> {
      // JSON would turn a time that is not valid into null, which means now.
      if (runAt instanceof Date ? isNaN(runAt.getTime()) : typeof runAt === 'number' && !isFinite(runAt))
        throw new TypeError('workflows.create: runAt is not a valid time')
      return callInLine('workflows.create', asMeta, () => [{ ...others, runAt }, stringify(params ?? {}) ?? 'null'])
    },
  })
}
