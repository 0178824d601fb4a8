import Handlebars from 'handlebars'

const list = '{{#each items}}{{@index}}: {{name}} {{/each}}'
const early = Handlebars.compile('{{shout title}} {{> list}}', { noEscape: true })
const broken = Handlebars.compile('{{#unclosed}}')

export default () => {
  const view = { title: '<t>', items: [{ name: '<é>' }, { name: 'b' }] }
  Handlebars.registerHelper('shout', (text) => text.toUpperCase())
  Handlebars.registerPartial('list', list)
  const rendered = [early, Handlebars.compile(list), Handlebars.compile(list, { noEscape: true })].map((render) => render(view))
  try {
    return broken(view)
  } catch (error) {
    return [...rendered, error.message]
  }
}
