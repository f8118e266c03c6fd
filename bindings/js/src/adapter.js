import { Agent, HANDLES } from "./agent.js";
import { mistyped, number } from "./checks.js";
import { writeConfig } from "./config.js";
import { read } from "./files.js";
import { Instance } from "./instance.js";
import { open } from "./policy.js";

/**
 * The returns that one policy has earned. After 12 episodes, the older ones fade.
 * @typedef {{episodes: number, mean: number, deviation: number}} Evidence
 */

/**
 * A change of the live policy, with what the one that stepped down and the one that took over had earned.
 * @typedef {{change: typeof CHANGES[number], episode: number, before: Evidence, after: Evidence}} Decision
 */

/**
 * `limit` is how far each value of an action may stray from the original's, as a share of its range. It is 1 by default.
 * @typedef {Omit<import("./config.js").AgentOptions, "algorithm" | "observations"> & {limit?: number}} AdapterOptions
 */

/** In the order of the C header's constants. */
const CHANGES = /** @type {const} */ (["promoted", "rolledBack", "restored"]);

/** Learns a bounded correction to a policy's action, which goes live only once it earns more. `act` is the live policy. */
export class Adapter extends Agent {
  /**
   * An adapter that acts exactly as a policy file does. That may be recurrent or quantised.
   * @param {import("./files.js").Source} source
   * @param {AdapterOptions} options
   */
  static async from(source, options) {
    if (typeof options !== "object" || !options) throw mistyped("options", "an object", options);
    const { signal, settings = {}, limit = 1, ...sizes } = options;
    const [instance, bytes] = await Promise.all([Instance.of("adapter", signal), read(source, signal)]);
    const { handle, observationLength } = open(instance, [instance.putBytes(bytes), bytes.length]);
    const all = { ...sizes, algorithm: /** @type {const} */ ("adapter"), observations: observationLength };
    const adapter = new Adapter(
      instance,
      writeConfig(instance, all, { policy: handle, limit: number("limit", limit) }),
    );
    adapter.set(settings);
    return adapter;
  }

  /**
   * @override
   * @type {Agent["learn"]}
   */
  learn(environment, steps, options = {}) {
    return super.learn(environment, steps, { updatesPerStep: 5, ...options });
  }

  /** Makes the original live again. Adapting goes on from there. */
  restoreOriginal() {
    const { instance, handle } = this.#inner;
    instance.check(instance.c.pk_agent_restore_original(handle, instance.error));
  }

  /** What the live policy has earned, and what the original did while it was last live. */
  get returns() {
    const { instance, handle } = this.#inner;
    const words = instance.floatsFrom(6, (out) => instance.c.pk_agent_returns(handle, out, out + 12, instance.error));
    return { live: evidenceAt(words, 0), original: evidenceAt(words, 3) };
  }

  /**
   * The last 16 changes of the live policy, the oldest first.
   * @returns {Decision[]}
   */
  get decisions() {
    const { instance, handle } = this.#inner;
    return Array.from({ length: instance.c.pk_agent_decision_count(handle) }, (_, index) => {
      const words = instance.floatsFrom(8, (out) => instance.c.pk_agent_decision(handle, out, index, instance.error));
      const [change, episode] = new Uint32Array(words.buffer);
      return { change: CHANGES[change], episode, before: evidenceAt(words, 2), after: evidenceAt(words, 5) };
    });
  }

  get #inner() {
    return /** @type {{instance: Instance, handle: number}} */ (HANDLES.get(this));
  }
}

/**
 * Reads a `pk_evidence`.
 * @param {Float32Array} words
 * @param {number} at
 * @returns {Evidence}
 */
const evidenceAt = (words, at) => ({
  episodes: new Uint32Array(words.buffer)[at],
  mean: words[at + 1],
  deviation: words[at + 2],
});
