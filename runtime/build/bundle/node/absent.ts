import { lacking } from './shared'

const isIPv4 = (text: string) => /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/.test(text)
const isIPv6 = (text: string) =>
  /^[\da-f:.]+(%[\w.:-]+)?$/i.test(text) && URL.canParse(`http://[${text.split('%')[0]}]`)

/** The functions that have a true answer with no operating system. */
const answerable: Record<string, object> = {
  fs: { existsSync: () => false },
  net: { isIPv4, isIPv6, isIP: (text: string) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0) },
}

/** Takes the names and constants of unenv's module. Its functions are left, since some only pretend to work. */
export default function absent(name: string, model: Record<string, any>): object {
  const functions = Object.keys(model).filter((member) => typeof model[member] === 'function')
  const promises = model.promises && { promises: absent(`${name}.promises`, model.promises) }
  return { ...model, ...lacking(name, functions), ...promises, ...answerable[name] }
}
