// WebAssembly turns any value into a number without complaint, so types are checked before it sees them.

import { PolicyKernelsError } from "./error.js";

/** @typedef {ArrayLike<number>} Numbers An array or a typed array. */

/**
 * @param {string} name
 * @param {string} reason
 */
export const refusal = (name, reason) => new PolicyKernelsError("BAD_ARGUMENT", `${name}: ${reason}`);

/**
 * @param {string} name
 * @param {string} expected
 * @param {unknown} found
 */
export function mistyped(name, expected, found) {
  const kind = found === null ? "null" : typeof found;
  return new TypeError(`${name}: expected ${expected}, found ${kind}`);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function number(name, value) {
  if (typeof value !== "number") throw mistyped(name, "a number", value);
  return value;
}

/**
 * A size or a count, which must fit a module's 32 bits.
 * @param {string} name
 * @param {unknown} value
 */
export function whole(name, value, least = 0, most = 2 ** 32 - 1) {
  const found = number(name, value);
  if (Number.isInteger(found) && found >= least && found <= most) return found;
  throw refusal(name, `expected a whole number from ${least} to ${most}, found ${found}`);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function flag(name, value) {
  if (typeof value !== "boolean") throw mistyped(name, "true or false", value);
  return Number(value);
}

/**
 * The index of `value` among the `names`.
 * @param {string} name
 * @param {unknown} value
 * @param {readonly string[]} names
 */
export function choice(name, value, names) {
  const index = names.indexOf(/** @type {string} */ (value));
  if (index < 0) throw refusal(name, `expected one of ${names.join(", ")}`);
  return index;
}

/**
 * @param {string} name
 * @param {unknown} values
 * @param {number} [length] The length that it must have.
 * @returns {Numbers}
 */
export function numbers(name, values, length) {
  if (Array.isArray(values)) {
    for (const value of values) if (typeof value !== "number") throw mistyped(name, "only numbers in it", value);
  } else if (!ArrayBuffer.isView(values) || !("length" in values)) {
    throw mistyped(name, "an array of numbers", values);
  }
  const checked = /** @type {Numbers} */ (values);
  if (length === undefined || checked.length === length) return checked;
  throw refusal(name, `expected length ${length}, found ${checked.length}`);
}

/**
 * Refuses the options that are left over once the known ones were taken, since one is likely misspelt.
 * @param {object} rest
 */
export function noOthers(rest) {
  for (const name of Object.keys(rest)) throw refusal(name, "there is no such option");
}

/** In the order of the C header's constants. */
export const ACTIVATIONS = /** @type {const} */ ([
  "relu",
  "tanh",
  "sigmoid",
  "identity",
  "elu",
  "silu",
  "gelu",
  "gelu_tanh",
  "leaky_relu",
]);

/** @typedef {typeof ACTIVATIONS[number]} Activation */

/**
 * The number of rows of `width` in a flat matrix.
 * @param {string} name
 * @param {unknown} values
 * @param {number} width
 */
export function countRows(name, values, width) {
  const { length } = numbers(name, values);
  if (length % width === 0) return length / width;
  throw refusal(name, `expected a multiple of ${width} values, found ${length}`);
}
