import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export const fixture = (name) => new URL(`../../../tests/fixtures/${name}.safetensors`, import.meta.url);
export const bytesOf = (name) => new Uint8Array(readFileSync(fixture(name)));

/** What `assert.throws` should find in a refusal. */
export const refusal = (code, message) => ({ name: "PolicyKernelsError", code, message });

export function assertClose(found, expected, tolerance = 1e-5) {
  assert.equal(found.length, expected.length);
  const isClose = expected.every(
    (value, index) => value === found[index] || Math.abs(value - found[index]) <= tolerance,
  );
  assert.ok(isClose, `expected ${expected}, found ${found}`);
}

/** A value of each kind that a caller might pass by mistake. */
export const AWKWARD = [
  undefined,
  null,
  NaN,
  -1,
  0,
  0.5,
  2 ** 31,
  2 ** 32,
  Infinity,
  "1",
  true,
  1n,
  {},
  [],
  [[1]],
  [null],
  [NaN],
  Array(3),
  new DataView(new ArrayBuffer(4)),
  () => 1,
];

/** Calls with each argument in turn replaced by each awkward value. It may only succeed, or refuse. */
export function survives(call, values) {
  for (let index = 0; index < values.length; index++) {
    for (const awkward of AWKWARD) {
      try {
        call(...values.with(index, awkward));
      } catch (error) {
        if (!(error instanceof TypeError || error.name === "PolicyKernelsError")) throw error;
      }
    }
  }
}
