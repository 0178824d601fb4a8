const classes = {
  AbortController, AbortSignal, CryptoKey, Event, EventTarget, Headers, Request, Response,
  TextDecoder, TextEncoder, URL, URLSearchParams,
}
for (const [name, { prototype }] of Object.entries(classes)) define(prototype, Symbol.toStringTag, name, false)

const globals = {
  ...classes, console, crypto, fetch, performance, structuredClone,
  setTimeout, setInterval, clearTimeout, clearInterval: clearTimeout,
  self: globalThis, __hookwell: runtime,
}
for (const [name, value] of Object.entries(globals)) define(globalThis, name, value, false)
Math.random = random

/** The functions that Go calls, in the order of the constants in vm.go. */
const entries = [load, run, runRequest, deliver, nextTimer, fireTimer, fail, reportRejection]
