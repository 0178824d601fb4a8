const variables = host.environ().split('\0').filter(Boolean)

function hrtime(since: [number, number] = [0, 0]): [number, number] {
  const nanoseconds = Math.round(now() * 1e6) - since[0] * 1e9 - since[1]
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9]
}
hrtime.bigint = () => BigInt(Math.round(now() * 1e6))

function outputStream(fd: number) {
  return {
    fd,
    isTTY: false,
    write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
      host.log((typeof chunk === 'string' ? chunk : utf8Text(chunk)).replace(/\n$/, ''))
      const written = rest.at(-1)
      if (typeof written === 'function') queueMicrotask(() => written())
      return true
    },
  }
}

// A library that finds versions.node takes its paths for Node, which a bundle for the web may have left out.
// `version` is there because libraries choose language and crypto features by it.
const process: Record<string, unknown> = {
  env: Object.fromEntries(variables.map((pair) => pair.split(/=(.*)/s, 2))),
  title: 'hookwell',
  version: 'v22.0.0',
  versions: {},
  release: {},
  features: {},
  platform: 'linux',
  arch: 'wasm32',
  pid: 1,
  argv: ['hookwell'],
  execArgv: [],
  stdout: outputStream(1),
  stderr: outputStream(2),
  hrtime,
  cwd: () => '/',
  uptime: () => now() / 1000,
  nextTick: (callback: Function, ...args: unknown[]) => queueMicrotask(() => callback(...args)),
  emitWarning: (warning: unknown) => console.warn(warning),
  emit: () => false,
  listeners: () => [],
  listenerCount: () => 0,
}

// A run gets no signal and does not exit, so libraries may listen, and never hear.
for (const name of [
  'on',
  'once',
  'off',
  'addListener',
  'prependListener',
  'removeListener',
  'removeAllListeners',
  'setMaxListeners',
]) {
  process[name] = () => process
}
for (const name of ['abort', 'binding', 'chdir', 'cpuUsage', 'dlopen', 'exit', 'kill', 'memoryUsage', 'umask']) {
  process[name] = () => {
    throw unsupported(`process.${name}`)
  }
}

const processPart = { process }
