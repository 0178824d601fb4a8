import { client } from './http_client'

export default client('https:')
