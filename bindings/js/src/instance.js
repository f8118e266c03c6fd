// An instance of a WebAssembly module, and the memory that the C interface leaves to its caller.
//
// Each policy, agent and solver has an instance of its own, which the garbage collector frees with it. So
// memory is only ever taken from the top, and what one call takes is given back when it returns.

import { numbers } from "./checks.js";
import { PolicyKernelsError } from "./error.js";
import { read } from "./files.js";

/** Each is spelt out, so that a bundler finds the file. */
const MODULES = {
  policy: () => new URL("../wasm/policy.wasm", import.meta.url),
  sac: () => new URL("../wasm/sac.wasm", import.meta.url),
  td3: () => new URL("../wasm/td3.wasm", import.meta.url),
  dqn: () => new URL("../wasm/dqn.wasm", import.meta.url),
  ppo: () => new URL("../wasm/ppo.wasm", import.meta.url),
  stream: () => new URL("../wasm/stream.wasm", import.meta.url),
  adapter: () => new URL("../wasm/adapter.wasm", import.meta.url),
  sinkhorn: () => new URL("../wasm/sinkhorn.wasm", import.meta.url),
  kernels: () => new URL("../wasm/kernels.wasm", import.meta.url),
};

/** `pk_status`, from 1. */
const CODES = /** @type {const} */ (["BAD_ARGUMENT", "BAD_FILE", "OUT_OF_ORDER", "NOT_CONVERGED", "INFEASIBLE"]);
const ERROR_BYTES = 168;
const TEXT_BYTES = 512;
const PAGE_BYTES = 65_536;
/** Addresses above this would come back from a call as negative numbers. */
const MOST_BYTES = 2 ** 31 - 1;
/** The smallest module with a SIMD instruction: one function that does `v128.const 0` and drops it. */
const SIMD_PROBE = [
  0,
  97,
  115,
  109,
  1,
  0,
  0,
  0,
  1,
  4,
  1,
  96,
  0,
  0,
  3,
  2,
  1,
  0,
  10,
  23,
  1,
  21,
  0,
  253,
  12,
  ...Array(16).fill(0),
  26,
  11,
];

/** @type {Map<string, WebAssembly.Module>} */
const compiled = new Map();

/**
 * Only a success is kept, so a load that failed can be tried again.
 * @param {keyof typeof MODULES} name
 * @param {AbortSignal} [signal]
 */
async function compile(name, signal) {
  if (!globalThis.WebAssembly?.validate(Uint8Array.from(SIMD_PROBE))) {
    throw new PolicyKernelsError("UNSUPPORTED", "WebAssembly with SIMD is switched off, or is missing here");
  }
  const url = MODULES[name]();
  const bytes = /** @type {BufferSource} */ (await read(url, signal));
  if (!WebAssembly.validate(bytes)) {
    throw new PolicyKernelsError("LOAD_FAILED", `could not load ${url}: it is not a WebAssembly module`);
  }
  const module = await WebAssembly.compile(bytes).catch((cause) => {
    throw new PolicyKernelsError(
      "UNSUPPORTED",
      "WebAssembly may not be compiled here; see the page's content security policy",
      { cause },
    );
  });
  compiled.set(name, module);
  return module;
}

export class Instance {
  /** @type {WebAssembly.Memory} */
  #memory;
  #top;
  #text;

  /**
   * @param {keyof typeof MODULES} name
   * @param {AbortSignal} [signal]
   */
  static async of(name, signal) {
    const module = compiled.get(name) ?? (await compile(name, signal));
    const { exports } = await WebAssembly.instantiate(module).catch((cause) => {
      throw new PolicyKernelsError("OUT_OF_MEMORY", "the engine has no room for another instance", { cause });
    });
    return new Instance(exports);
  }

  /** @param {WebAssembly.Exports} exports */
  constructor(exports) {
    /** The functions of `policy_kernels.h`. */
    this.c = /** @type {Record<string, (...values: number[]) => number>} */ (exports);
    this.#memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.#top = Number(/** @type {WebAssembly.Global} */ (exports["__heap_base"]).value);
    /** Views of all the memory. Growing it replaces them, so take an address before you use one. */
    this.bytes = new Uint8Array(this.#memory.buffer);
    this.words = new Uint32Array(this.#memory.buffer);
    this.floats = new Float32Array(this.#memory.buffer);
    /** The `pk_error` that every call is given. */
    this.error = this.allocate(ERROR_BYTES);
    this.#text = this.allocate(TEXT_BYTES);
  }

  /**
   * The address of so many bytes, which may hold anything.
   * @param {number} size
   */
  allocate(size) {
    const start = Math.ceil(this.#top / 16) * 16;
    if (start + size > this.bytes.length) this.#grow(start + size);
    this.#top = start + size;
    return start;
  }

  /**
   * Runs `work`, and then gives back the memory that it took.
   * @template Result
   * @param {() => Result} work
   */
  briefly(work) {
    const top = this.#top;
    try {
      return work();
    } finally {
      this.#top = top;
    }
  }

  /**
   * Copies numbers in, and gives their address.
   * @param {string} name
   * @param {unknown} values
   * @param {number} [length] The length that they must have.
   */
  putFloats(name, values, length) {
    const checked = numbers(name, values, length);
    const address = this.allocate(4 * checked.length);
    this.floats.set(checked, address / 4);
    return address;
  }

  /** @param {ArrayLike<number>} bytes */
  putBytes(bytes) {
    const address = this.allocate(bytes.length);
    this.bytes.set(bytes, address);
    return address;
  }

  /**
   * Copies in a struct or an array whose fields all have 32 bits.
   * @param {ArrayLike<number>} words
   */
  putWords(words) {
    const address = this.allocate(4 * words.length);
    this.words.set(words, address / 4);
    return address;
  }

  /**
   * @param {number} address
   * @param {number} length
   */
  getFloats(address, length) {
    return this.floats.slice(address / 4, address / 4 + length);
  }

  /**
   * Makes a call that writes `length` floats, and gives them.
   * @param {number} length
   * @param {(out: number) => number} call
   */
  floatsFrom(length, call) {
    return this.briefly(() => {
      const out = this.allocate(4 * length);
      this.check(call(out));
      return this.getFloats(out, length);
    });
  }

  /**
   * Makes a call that writes a size or a handle, and gives that. What `call` allocates stays.
   * @param {(out: number) => number} call
   */
  wordFrom(call) {
    const out = this.allocate(4);
    this.check(call(out));
    return this.words[out / 4];
  }

  /**
   * Makes a call that writes text as `snprintf` does, and gives it.
   * @param {(out: number, size: number) => number} call
   */
  textFrom(call) {
    const length = Math.min(call(this.#text, TEXT_BYTES), TEXT_BYTES - 1);
    return new TextDecoder().decode(this.bytes.subarray(this.#text, this.#text + length));
  }

  /**
   * Throws the message of a call that failed.
   * @param {number} status
   */
  check(status) {
    if (status === 0) return;
    const message = this.textFrom((out, size) => this.c.pk_error_message(out, size, this.error));
    throw new PolicyKernelsError(CODES[status - 1], message);
  }

  /** @param {number} size */
  #grow(size) {
    if (size > MOST_BYTES)
      throw new PolicyKernelsError("OUT_OF_MEMORY", `this needs ${size} bytes, and the limit is 2 GiB`);
    try {
      this.#memory.grow(Math.ceil((size - this.bytes.length) / PAGE_BYTES));
    } catch (cause) {
      throw new PolicyKernelsError("OUT_OF_MEMORY", `the engine refused ${size} bytes`, { cause });
    }
    const { buffer } = this.#memory;
    [this.bytes, this.words, this.floats] = [new Uint8Array(buffer), new Uint32Array(buffer), new Float32Array(buffer)];
  }
}
