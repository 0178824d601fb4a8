// The little of Node that verify.mjs uses, so that checking its types needs no package.
declare module 'node:fs' {
  export function readFileSync(path: string): Uint8Array<ArrayBuffer>
}
declare const process: { argv: string[]; exitCode?: number }
