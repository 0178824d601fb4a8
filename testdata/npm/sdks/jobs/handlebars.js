import Handlebars from 'handlebars'

export default () =>
  Handlebars.compile('{{#each items}}{{@index}}: {{name}} {{/each}}')({ items: [{ name: '<é>' }, { name: 'b' }] })
