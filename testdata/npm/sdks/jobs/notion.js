import { Client } from '@notionhq/client'
import { calling } from '../mock.js'

export default calling([{ object: 'page', id: '1' }], (baseUrl) =>
  new Client({ auth: 'token', baseUrl }).pages.create({
    parent: { page_id: '0' },
    properties: { title: { title: [{ text: { content: 'é' } }] } },
  }),
)
