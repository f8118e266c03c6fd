import { choice, flag, mistyped, noOthers, number, numbers, refusal, whole } from "./checks.js";
import { ALGORITHMS, writeConfig } from "./config.js";
import { PolicyKernelsError } from "./error.js";
import { bytesOf } from "./files.js";
import { Instance } from "./instance.js";
import { Loop } from "./loop.js";

/**
 * @typedef {object} Step
 * @property {ArrayLike<number>} observation
 * @property {ArrayLike<number>} action
 * @property {number} reward
 * @property {ArrayLike<number>} nextObservation At the end of an episode, this is from before the reset.
 * @property {boolean} [terminated] The episode reached a final state, so no later reward counts.
 * @property {boolean} [truncated] The episode was cut short, as by a time limit.
 */

/**
 * What an update measured. A learner leaves out what it does not have.
 * @typedef {{critic: number} & Partial<Record<typeof LOSSES[number], number>>} Losses
 */

/** The fields of `pk_losses` and of `pk_agent_counts`. */
const LOSSES = /** @type {const} */ (["critic", "actor", "entropy", "temperature", "divergence", "gradientNorm"]);
const COUNTS = /** @type {const} */ (["steps", "stored", "updates", "wildObservations", "wildRewards"]);

/**
 * Lets `Adapter` make calls of its own, without showing users an address.
 * @type {WeakMap<Agent, {instance: Instance, handle: number}>}
 */
export const HANDLES = new WeakMap();

/** A learner, with its buffer and its random generator. A discrete action is an array of one index. */
export class Agent {
  #instance;
  #handle;
  #actionLength;
  #loop = new Loop(this);
  /** The address of each setting's name in C, by its name here. */
  #settings = /** @type {Map<string, number>} */ (new Map());

  /**
   * An agent with fresh weights and an empty buffer.
   * @param {import("./config.js").AgentOptions} options
   */
  static async create(options) {
    if (typeof options !== "object" || !options) throw mistyped("options", "an object", options);
    const { signal, settings = {}, ...sizes } = options;
    const algorithm = ALGORITHMS[choice("algorithm", sizes.algorithm, ALGORITHMS)];
    const instance = await Instance.of(algorithm, signal);
    const agent = new Agent(instance, writeConfig(instance, sizes));
    agent.set(settings);
    return agent;
  }

  /**
   * @protected
   * @param {Instance} instance
   * @param {ReturnType<typeof writeConfig>} written
   */
  constructor(instance, written) {
    if (!(instance instanceof Instance)) throw new TypeError("make an agent with `await Agent.create(options)`");
    const { c, error } = instance;
    const { address: config, actionLength } = written;
    const sizes = instance.allocate(8);
    instance.check(c.pk_agent_size(sizes, sizes + 4, config, error));
    const [size, bufferSize] = instance.words.subarray(sizes / 4);
    const memory = instance.allocate(size + bufferSize);
    this.#handle = instance.wordFrom((out) =>
      c.pk_agent_init(out, memory, size, memory + size, bufferSize, config, error),
    );
    this.#instance = instance;
    this.#actionLength = actionLength;
    HANDLES.set(this, { instance, handle: this.#handle });

    for (let index = 0; ; index++) {
      const name = instance.textFrom((out, room) => c.pk_agent_setting_name(this.#handle, out, room, index));
      if (!name) break;
      const camelCase = name.replaceAll(/_(.)/g, (_, letter) => letter.toUpperCase());
      this.#settings.set(camelCase, instance.putBytes(new TextEncoder().encode(`${name}\0`)));
    }
  }

  /**
   * Takes so many steps in an environment, and learns from them. A later call with the same environment
   * goes on in mid-episode. It lets other tasks run as it works.
   * @param {import("./loop.js").Environment} environment
   * @param {number} steps
   * @param {import("./loop.js").LearnOptions} [options]
   * @returns {Promise<import("./loop.js").Episode[]>} The episodes that ended.
   */
  learn(environment, steps, options = {}) {
    return this.#loop.run(environment, steps, options);
  }

  /**
   * The action to take when not exploring.
   * @param {ArrayLike<number>} observation
   */
  act(observation) {
    return this.#choose(this.#instance.c.pk_agent_act, observation);
  }

  /**
   * An action to learn from.
   * @param {ArrayLike<number>} observation
   */
  explore(observation) {
    return this.#choose(this.#instance.c.pk_agent_explore, observation);
  }

  /**
   * Keeps a step, which a streaming learner learns from at once. It, PPO and an adapter use the observation and the
   * action of the last `explore` instead of these.
   * @param {Step} step
   */
  record({ observation, action, reward, nextObservation, terminated = false, truncated = false, ...rest }) {
    noOthers(rest);
    const instance = this.#instance;
    instance.briefly(() => {
      const step = instance.putWords([
        instance.putFloats("observation", observation),
        instance.putFloats("nextObservation", nextObservation, observation.length),
        observation.length,
        instance.putFloats("action", action),
        action.length,
        0,
        flag("terminated", terminated) + 256 * flag("truncated", truncated),
      ]);
      instance.floats[step / 4 + 5] = number("reward", reward);
      instance.check(instance.c.pk_agent_record(this.#handle, step, instance.error));
    });
  }

  /** Says that the environment was reset in mid-episode. */
  cut() {
    this.#instance.c.pk_agent_cut(this.#handle);
  }

  /** Whether it is time to update: PPO's rollout is full, or `learningStarts` steps were recorded. */
  get isReady() {
    return this.#instance.c.pk_agent_is_ready(this.#handle) !== 0;
  }

  /** Whether an update has been begun in slices, and is not yet done. */
  get isUpdating() {
    return this.#instance.c.pk_agent_is_updating(this.#handle) !== 0;
  }

  /** Does one whole update. */
  update() {
    const { c, error } = this.#instance;
    return lossesOf(this.#instance.floatsFrom(LOSSES.length, (out) => c.pk_agent_update(this.#handle, out, error)));
  }

  /**
   * Does a part of an update, and gives the losses once it is done. The result has the bits of `update`'s.
   * @param {number} work About how many multiply-adds to do.
   */
  updateSlice(work) {
    const { c, error } = this.#instance;
    const call = (/** @type {number} */ out) =>
      c.pk_agent_update_slice(this.#handle, 0, out, whole("work", work), error);
    const losses = this.#instance.floatsFrom(LOSSES.length, call);
    return this.isUpdating ? undefined : lossesOf(losses);
  }

  /** The value of every setting. A switch is 0 or 1. */
  get settings() {
    const entries = [...this.#settings].map(([name, address]) => [name, this.#get(address)]);
    return /** @type {Readonly<Record<string, number>>} */ (Object.freeze(Object.fromEntries(entries)));
  }

  /**
   * Changes settings in their order, such as `{ learningRate: 1e-3 }`. If one is refused, none changes.
   * @param {Record<string, number | boolean>} settings
   */
  set(settings) {
    if (typeof settings !== "object" || !settings) throw mistyped("settings", "an object", settings);
    const { c, error } = this.#instance;
    /** @type {[address: number, value: number][]} */
    const undo = [];
    try {
      for (const [name, value] of Object.entries(settings)) {
        const address = this.#settings.get(name);
        if (!address) throw refusal(name, `this agent's settings are ${[...this.#settings.keys()].join(", ")}`);
        const [before, after] = [this.#get(address), typeof value === "boolean" ? Number(value) : number(name, value)];
        this.#instance.check(c.pk_agent_set(this.#handle, address, after, error));
        undo.unshift([address, before]);
      }
    } catch (refused) {
      for (const [address, value] of undo) c.pk_agent_set(this.#handle, address, value, 0);
      throw refused;
    }
  }

  /** The steps that were recorded, those in the buffer, the updates, and the wild readings. */
  get counts() {
    const instance = this.#instance;
    return instance.briefly(() => {
      const out = instance.allocate(8 * COUNTS.length);
      instance.c.pk_agent_get_counts(out, this.#handle);
      const values = new BigUint64Array(instance.bytes.buffer, out, COUNTS.length);
      const entries = COUNTS.map((name, index) => [name, Number(values[index])]);
      return /** @type {Record<typeof COUNTS[number], number>} */ (Object.fromEntries(entries));
    });
  }

  /** A copy of all that it has learned, in a form that can be averaged with that of other agents. */
  getWeights() {
    const { c, error } = this.#instance;
    const length = c.pk_agent_weights_len(this.#handle);
    return this.#instance.floatsFrom(length, (out) => c.pk_agent_get_weights(this.#handle, out, length, error));
  }

  /**
   * Starts afresh from these weights: the targets copy them, and the optimizers are reset.
   * @param {ArrayLike<number>} weights
   */
  setWeights(weights) {
    const instance = this.#instance;
    instance.briefly(() => {
      const address = instance.putFloats("weights", weights);
      instance.check(instance.c.pk_agent_set_weights(this.#handle, address, weights.length, instance.error));
    });
  }

  /** A checkpoint, which any of the languages restores. The settings and the buffer are not in it. */
  save() {
    const { c, error } = this.#instance;
    return this.#fileFrom((file) => c.pk_agent_save(this.#handle, file, error));
  }

  /**
   * Restores the checkpoint of an agent with the same algorithm, networks and bounds.
   * @param {ArrayBuffer | ArrayBufferView} checkpoint
   */
  restore(checkpoint) {
    const [instance, bytes] = [this.#instance, bytesOf("checkpoint", checkpoint)];
    instance.briefly(() => {
      instance.check(instance.c.pk_agent_restore(this.#handle, instance.putBytes(bytes), bytes.length, instance.error));
    });
  }

  /** The actor alone, as a policy file for `Policy.load` or for firmware. */
  savePolicy() {
    const { c, error } = this.#instance;
    const length = c.pk_agent_policy_scratch_len(this.#handle);
    return this.#fileFrom((file) =>
      c.pk_agent_save_policy(this.#handle, file, this.#instance.allocate(4 * length), length, error),
    );
  }

  /**
   * @param {(...values: number[]) => number} call
   * @param {ArrayLike<number>} observation
   */
  #choose(call, observation) {
    const [instance, { length }] = [this.#instance, numbers("observation", observation)];
    return instance.floatsFrom(this.#actionLength, (out) =>
      call(
        this.#handle,
        out,
        this.#actionLength,
        instance.putFloats("observation", observation),
        length,
        instance.error,
      ),
    );
  }

  /** @param {number} name */
  #get(name) {
    const { c, error } = this.#instance;
    return this.#instance.floatsFrom(1, (out) => c.pk_agent_get(this.#handle, out, name, error))[0];
  }

  /**
   * Measures a file with an empty `pk_file`, and then has it written.
   * @param {(file: number) => number} save
   */
  #fileFrom(save) {
    const instance = this.#instance;
    // Half of the networks would be of the old step, and half of the new.
    if (this.isUpdating)
      throw new PolicyKernelsError("OUT_OF_ORDER", "an update is under way; save once it is done, as in onEpisode");
    return instance.briefly(() => {
      const file = instance.putWords([0, 0, 0, 0, 0]);
      instance.check(save(file));
      const size = instance.words[file / 4 + 4];
      const address = instance.allocate(size);
      instance.words.set([address, size], file / 4);
      instance.check(save(file));
      return instance.bytes.slice(address, address + size);
    });
  }
}

/** @param {Float32Array} values */
function lossesOf(values) {
  const entries = LOSSES.map((name, index) => /** @type {const} */ ([name, values[index]]));
  return /** @type {Losses} */ (
    Object.fromEntries(entries.filter(([name, value]) => name === "critic" || !Number.isNaN(value)))
  );
}
