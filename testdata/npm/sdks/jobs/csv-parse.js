import { parse } from 'csv-parse'
import { Readable } from 'node:stream'
import { all } from '../mock.js'

export default () => all(Readable.from(['\ufeffa,b\n1,"é', '\n"\n']).pipe(parse({ columns: true, bom: true })))
