// Each file of jobs/ does a package's everyday job. It runs on Node and on Hookwell, and the results must be the same.

/**
 * Makes a job that calls a service. The mock gives the answers in order, and repeats the last. An answer is a JSON
 * value, or what `reply` makes. The job's result includes the requests as the mock saw them.
 */
export function calling(answers, work) {
  return async ({
    request: {
      query: { mock },
    },
  }) => {
    const replies = answers.map((answer) => (answer?.isReply ? answer : reply(JSON.stringify(answer))))
    await fetch(`${mock}/_answers`, { method: 'POST', body: JSON.stringify(replies) })
    const result = await work(mock)
    return { result, seen: await (await fetch(`${mock}/_seen`)).json() }
  }
}

export function reply(body, type = 'application/json', status = 200, headers = {}) {
  return { isReply: true, body, status, headers: { 'content-type': type, ...headers } }
}

/** Makes an answer of server-sent events. */
export function events(...list) {
  const text = (event) =>
    `${event.type ? `event: ${event.type}\n` : ''}data: ${event.length ? event : JSON.stringify(event)}\n\n`
  return reply(list.map(text).join(''), 'text/event-stream')
}

export async function all(iterable) {
  const items = []
  for await (const item of iterable) items.push(item)
  return items
}
