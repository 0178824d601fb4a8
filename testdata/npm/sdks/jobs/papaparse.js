import Papa from 'papaparse'

export default () => [
  Papa.parse('a,b\r\n1,"é,""x"""', { header: true, dynamicTyping: true }).data,
  Papa.unparse([{ a: 'b,c' }]),
]
