import { gql, GraphQLClient } from 'graphql-request'
import { calling } from '../mock.js'

export default calling([{ data: { user: { name: 'é' } } }], (mock) =>
  new GraphQLClient(mock).request(gql`query User($id: ID!) { user(id: $id) { name } }`, { id: 1 }),
)
