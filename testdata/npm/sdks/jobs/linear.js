import { LinearClient } from '@linear/sdk'
import { calling } from '../mock.js'

export default calling(
  [{ data: { issueCreate: { success: true, lastSyncId: 1, issue: { id: '1' } } } }],
  async (apiUrl) => {
    return (await new LinearClient({ apiKey: 'key', apiUrl }).createIssue({ teamId: 't', title: 'é' })).success
  },
)
