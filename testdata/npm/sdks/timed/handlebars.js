import Handlebars from 'handlebars'

const message = Handlebars.compile(`{{pusher.name}} pushed to {{repository.full_name}}:
{{#each commits}}- {{message}} by {{author.name}}{{#if distinct}} (new){{/if}}
{{/each}}`)

export default ({ request }) => ({ text: message(request.json) })
