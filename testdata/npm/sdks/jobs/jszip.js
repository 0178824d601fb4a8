import JSZip from 'jszip'

export default async () => {
  const archive = await new JSZip()
    .file('é.txt', 'text', { date: new Date(1e12) })
    .generateAsync({ type: 'base64', compression: 'DEFLATE' })
  return [archive, await (await JSZip.loadAsync(archive, { base64: true })).file('é.txt').async('string')]
}
