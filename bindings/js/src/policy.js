import { mistyped, numbers } from "./checks.js";
import { read } from "./files.js";
import { Instance } from "./instance.js";

/**
 * Opens a file that lies in the instance's memory.
 * @param {Instance} instance
 * @param {[address: number, size: number]} file
 */
export function open(instance, file) {
  const { c, error } = instance;
  const size = instance.wordFrom((out) => c.pk_policy_size(out, ...file, error));
  const handle = instance.wordFrom((out) => c.pk_policy_open(out, instance.allocate(size), size, ...file, error));
  const shape = instance.allocate(16);
  c.pk_policy_get_shape(shape, handle);
  const [observationLength, actionLength, stateLength, choices] = instance.words.subarray(shape / 4);
  return { handle, observationLength, actionLength, stateLength, choices };
}

/** A trained policy, float or quantised, from a policy file. */
export class Policy {
  #instance;
  #file;
  #handle;
  #observation;
  #action;

  /**
   * Checks a policy file, and tests it on the steps that it records.
   * @param {import("./files.js").Source} source
   * @param {import("./files.js").LoadOptions} [options]
   */
  static async load(source, { signal } = {}) {
    const [instance, bytes] = await Promise.all([Instance.of("policy", signal), read(source, signal)]);
    return new Policy(instance, [instance.putBytes(bytes), bytes.length]);
  }

  /**
   * @private
   * @param {Instance} instance
   * @param {[address: number, size: number]} file
   */
  constructor(instance, file) {
    if (!(instance instanceof Instance)) throw new TypeError("make a policy with `await Policy.load(file)`");
    const { handle, observationLength, actionLength, stateLength, choices } = open(instance, file);
    this.#handle = handle;

    /** @readonly The number of values in an observation. */
    this.observationLength = observationLength;
    /** @readonly The number of values in an action. A discrete action is one. */
    this.actionLength = actionLength;
    /** @readonly The number of discrete actions, or 0 if actions are continuous. */
    this.choices = choices;
    /** @readonly Whether it carries a state from step to step. */
    this.isRecurrent = stateLength > 0;
    this.#instance = instance;
    this.#file = file;
    this.#observation = instance.allocate(4 * observationLength);
    this.#action = instance.allocate(4 * actionLength);
    Object.freeze(this);
  }

  /**
   * Gives the deterministic action, and moves the recurrent state on. A discrete action is its index.
   * @param {ArrayLike<number>} observation
   * @param {Float32Array} [action] Receives the action, so that a fast loop need not allocate.
   * @returns {Float32Array}
   */
  act(observation, action = new Float32Array(this.actionLength)) {
    const { actionLength, observationLength } = this;
    const { c, error, floats } = this.#instance;
    if (!(action instanceof Float32Array)) throw mistyped("action", "a Float32Array", action);
    numbers("action", action, actionLength);
    floats.set(numbers("observation", observation, observationLength), this.#observation >> 2);
    this.#instance.check(
      c.pk_policy_act(this.#handle, this.#action, actionLength, this.#observation, observationLength, error),
    );
    for (let index = 0; index < actionLength; index++) action[index] = floats[(this.#action >> 2) + index];
    return action;
  }

  /** Clears the recurrent state. Call this at the start of each episode. */
  reset() {
    this.#instance.c.pk_policy_reset(this.#handle);
  }

  /** Another policy with these weights, which it shares, and a cleared state of its own. */
  fork() {
    return new Policy(this.#instance, this.#file);
  }
}
