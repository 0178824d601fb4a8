import path from 'node_modules/path-browserify/index.js'
import { lacking } from './shared'

const win32 = lacking(
  'path.win32',
  Object.keys(path).filter((name) => typeof path[name] === 'function'),
)

export default Object.assign(path, lacking('path', ['matchesGlob']), {
  win32,
  toNamespacedPath: (name: string) => name,
})
