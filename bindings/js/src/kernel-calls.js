// The ways in which the kernels take their arguments, and give their results.

import { countRows, flag, mistyped, number, numbers, refusal } from "./checks.js";

/** @typedef {import("./checks.js").Numbers} Numbers */
/** @typedef {(...values: number[]) => number} Kernel */

/**
 * Consecutive steps of one environment, which may span several episodes.
 * @typedef {object} Trajectory
 * @property {Numbers} rewards
 * @property {Numbers} nextValues The value of each step's next observation, from before any reset.
 * @property {boolean[]} terminated
 * @property {boolean[]} truncated
 */

/**
 * A layer as in PyTorch's `nn.Linear`: `weights` has a row for each value of `bias`.
 * @typedef {{weights: Numbers, bias: Numbers}} Dense
 */

export class KernelCalls {
  #instance;

  /** @param {import("./instance.js").Instance} instance */
  constructor(instance) {
    this.#instance = instance;
  }

  /**
   * Calls a kernel that writes `length` values, and gives them.
   * @param {number} length
   * @param {(out: number) => [Kernel, ...number[]]} prepare Copies the arguments in, and gives them after the kernel.
   */
  run(length, prepare) {
    return this.#instance.floatsFrom(length, (out) => {
      const [kernel, ...values] = prepare(out);
      return kernel(...values, this.#instance.error);
    });
  }

  /**
   * As `run`, with the output starting as a copy of `values`.
   * @param {string} name
   * @param {Numbers} values
   * @param {(out: number) => [Kernel, ...number[]]} prepare
   */
  inPlace(name, values, prepare) {
    return this.run(numbers(name, values).length, (out) => {
      this.#instance.floats.set(values, out / 4);
      return prepare(out);
    });
  }

  /**
   * @param {Kernel} kernel
   * @param {Numbers} prediction
   * @param {Numbers} target
   * @param {number[]} more
   */
  loss(kernel, prediction, target, ...more) {
    const { length } = numbers("prediction", prediction);
    const both = this.run(length + 1, (out) => [
      kernel,
      out + 4,
      out,
      ...this.putAlike({ prediction, target }),
      length,
      ...more,
    ]);
    return { loss: both[0], grad: both.slice(1) };
  }

  /**
   * @param {Kernel} kernel
   * @param {Trajectory} steps
   * @param {Record<string, Numbers>} arrays
   * @param {Record<string, number>} rates
   */
  advantages(kernel, steps, arrays, rates) {
    const { length } = numbers("rewards", steps.rewards);
    const checked = Object.entries(rates).map(([name, rate]) => number(name, rate));
    const both = this.run(2 * length, (out) => [
      kernel,
      out,
      out + 4 * length,
      this.putSteps(steps),
      ...this.putAlike(arrays, length),
      ...checked,
    ]);
    return { advantages: both.slice(0, length), targets: both.slice(length) };
  }

  /**
   * @param {string} name
   * @param {Numbers} values
   * @param {number} [length]
   */
  put(name, values, length) {
    return this.#instance.putFloats(name, values, length);
  }

  /**
   * Copies in arrays that must have one length, by default that of the first.
   * @param {Record<string, Numbers>} arrays
   * @param {number} [length]
   */
  putAlike(arrays, length = Object.values(arrays)[0].length) {
    return Object.entries(arrays).map(([name, values]) => this.put(name, values, length));
  }

  /**
   * @param {string} name
   * @param {boolean[]} flags
   * @param {number} length
   */
  putFlags(name, flags, length) {
    if (!Array.isArray(flags)) throw mistyped(name, "an array of true and false", flags);
    return this.#instance.putBytes(
      numbers(
        name,
        Array.from(flags, (value) => flag(name, value)),
        length,
      ),
    );
  }

  /**
   * @param {Trajectory} steps
   */
  putSteps({ rewards, nextValues, terminated, truncated }) {
    const { length } = rewards;
    const flags = [this.putFlags("terminated", terminated, length), this.putFlags("truncated", truncated, length)];
    return this.#instance.putWords([...this.putAlike({ rewards, nextValues }), ...flags, length]);
  }

  /**
   * @param {Dense} layer
   */
  putLayer(layer) {
    return this.#instance.putWords([
      this.put("weights", layer.weights),
      this.put("bias", layer.bias),
      ...sizesOf(layer),
    ]);
  }

  /**
   * @param {string} name
   * @param {Numbers[]} arrays
   * @param {number} length
   */
  putList(name, arrays, length) {
    return this.#instance.putWords(Array.from(arrays, (values) => this.put(name, values, length)));
  }
}

/**
 * A layer's inputs and outputs.
 * @param {Dense} layer
 */
export function sizesOf({ weights, bias }) {
  const outputs = numbers("bias", bias).length;
  if (outputs === 0 || numbers("weights", weights).length === 0) throw refusal("layer", "it is empty");
  return [countRows("weights", weights, outputs), outputs];
}
