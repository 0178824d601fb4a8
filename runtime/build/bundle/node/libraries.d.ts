// The modules of this folder go into bundles, and so into stored scripts. They may use the standard APIs, the
// libraries, each other, and __hookwell, which the prelude describes. The libraries come without types.

declare module 'node_modules/*'
declare module 'node:*'

declare const __hookwell: { builtin(name: string, libraries?: object): any }
declare const process: { env: Record<string, string>; nextTick(callback: () => void): void }
