// Compiles the templates that the top level has made, and then each text that a run might make one of.
function prepareTemplates(handlebars) {
  const { compile } = handlebars
  const prepared = new Map()
  handlebars.compile = function (source, options) {
    const template = (options === undefined && prepared.get(source)) || compile(source, options)
    __hookwell.prepare(() => {
      template._setup({})
      if (options === undefined) prepared.set(source, template)
    })
    return template
  }
  __hookwell.prepare((textsWith) => textsWith('{{').forEach((text) => handlebars.compile(text)))
}
