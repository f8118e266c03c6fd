import { mistyped } from "./checks.js";
import { PolicyKernelsError } from "./error.js";

/**
 * A file's bytes, or where to get them. In Node, a string is a path unless it starts with `http:` or `https:`.
 * @typedef {ArrayBuffer | ArrayBufferView | Blob | Response | URL | string} Source
 */

/**
 * @typedef {object} LoadOptions
 * @property {AbortSignal} [signal] Gives the downloads up, as `AbortSignal.timeout(10_000)` does.
 */

/**
 * @param {string} name
 * @param {unknown} file
 */
export function bytesOf(name, file) {
  if (ArrayBuffer.isView(file)) return new Uint8Array(file.buffer, file.byteOffset, file.byteLength);
  if (file instanceof ArrayBuffer) return new Uint8Array(file);
  throw mistyped(name, "a file's bytes", file);
}

/**
 * @param {Source} source
 * @param {AbortSignal} [signal]
 * @returns {Promise<Uint8Array>}
 */
export async function read(source, signal) {
  if (source instanceof Blob) return new Uint8Array(await source.arrayBuffer());
  if (!(source instanceof Response || source instanceof URL || typeof source === "string")) {
    return bytesOf("file", source);
  }
  const place = source instanceof Response ? source.url : source;
  try {
    return await download(source, signal);
  } catch (cause) {
    signal?.throwIfAborted();
    const reason = cause instanceof Error ? cause.message : cause;
    throw new PolicyKernelsError("LOAD_FAILED", `could not load ${place}: ${reason}`, { cause });
  }
}

/**
 * @param {Response | URL | string} source
 * @param {AbortSignal} [signal]
 */
async function download(source, signal) {
  if (!(source instanceof Response) && globalThis.process?.versions?.node && !/^https?:/.test(`${source}`)) {
    // A name in a variable keeps a bundler from looking for Node's module.
    const name = "node:fs/promises";
    /** @type {typeof import("node:fs/promises")} */
    const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
    return readFile(source, { signal });
  }
  const response = source instanceof Response ? source : await fetch(source, { signal });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}
