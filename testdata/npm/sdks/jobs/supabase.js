import { createClient } from '@supabase/supabase-js'
import { calling } from '../mock.js'

export default calling([[{ id: 1 }], { Key: 'b/a.txt' }], async (mock) => {
  // Node 20 has no WebSocket, and the client asks for one though this job does not use it.
  const supabase = createClient(mock, 'key', process.versions.node ? { realtime: { transport: class {} } } : {})
  const { data } = await supabase.from('events').upsert({ name: 'é' }).select('id')
  return [data, (await supabase.storage.from('b').upload('a.txt', new Blob(['text'], { type: 'text/plain' }))).data]
})
