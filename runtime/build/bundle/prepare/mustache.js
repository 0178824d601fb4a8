// Parses each text that a run might render, into Mustache's own cache, unless the export has put another in its place.
function prepareTemplates(mustache) {
  const cache = mustache.templateCache
  __hookwell.prepare((textsWith) => {
    if (mustache.templateCache !== cache) return
    for (const text of textsWith(mustache.tags[0])) __hookwell.prepare(() => mustache.parse(text))
  })
}
