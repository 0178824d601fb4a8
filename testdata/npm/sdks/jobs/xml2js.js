import xml2js from 'xml2js'

export default async () => [
  await xml2js.parseStringPromise('<a b="1"><c>é</c><![CDATA[<]]></a>'),
  new xml2js.Builder().buildObject({ a: { b: 1 } }),
]
