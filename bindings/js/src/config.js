// Writes an agent's options as a `pk_agent_config`.

import { ACTIVATIONS, choice, flag, mistyped, noOthers, numbers, refusal, whole } from "./checks.js";

/**
 * @typedef {object} Network
 * @property {readonly number[]} [hidden] The width of each hidden layer, of which there may be 8. `[64, 64]` by default.
 * @property {import("./checks.js").Activation} [activation] `tanh` for PPO by default, and else `relu`.
 * @property {boolean} [layerNorm] Whether a layer norm comes before each activation.
 * @property {number} [frozen] How many of the first hidden layers do not learn.
 */

/**
 * @typedef {object} Sizes
 * @property {"sac" | "td3" | "dqn" | "ppo" | "stream"} algorithm
 * @property {number} observations The number of values in an observation.
 * @property {number | {low: ArrayLike<number>, high: ArrayLike<number>}} actions The number of discrete actions, or the bounds of a continuous one.
 * @property {Network} [critic] How the critics differ from the actor.
 * @property {number} [privileged] The values after those in a recorded observation, which only critics see.
 * @property {number} [batch] The steps in a gradient step, 64 by default.
 * @property {number} [microBatch] The rows of a batch that are worked on together, all by default.
 * @property {number} [capacity] The steps that the buffer holds: 100,000 by default, or for PPO 2,048.
 * @property {typeof BUFFERS[number]} [buffer] How steps are kept and drawn, `plain` by default.
 * @property {number} [seed] A whole number below 2⁵³, which is 0 by default.
 * @property {Record<string, number | boolean>} [settings] Such as `{ learningRate: 1e-3 }`.
 */

/** @typedef {Sizes & Network & import("./files.js").LoadOptions} AgentOptions */

export const ALGORITHMS = /** @type {const} */ (["sac", "td3", "dqn", "ppo", "stream"]);
/** In the order of the C header's constants. */
const BUFFERS = /** @type {const} */ (["plain", "compact", "prioritized", "lap"]);
const MAX_DEPTH = 8;

const COMMON = /** @type {const} */ ({ hidden: [64, 64], activation: "relu", batch: 64, capacity: 100_000 });
/** Where an algorithm's defaults differ from those. */
const USUAL = /** @type {const} */ ({
  sac: {},
  td3: {},
  dqn: {},
  ppo: { activation: "tanh", capacity: 2048 },
  stream: { hidden: [16, 16], activation: "leaky_relu", layerNorm: true, batch: 1 },
  // With no widths, the C interface takes the usual ones.
  adapter: { hidden: [] },
});

/**
 * The words of a `pk_hidden`.
 * @param {Network} network
 */
function hiddenWords({ hidden, activation, layerNorm = false, frozen = 0, ...rest }) {
  noOthers(rest);
  const widths = Array.from(numbers("hidden", hidden), (width) => whole("hidden", width, 1));
  if (widths.length > MAX_DEPTH) throw refusal("hidden", `expected at most ${MAX_DEPTH} layers`);
  const padding = Array(MAX_DEPTH - widths.length).fill(0);
  const others = [choice("activation", activation, ACTIVATIONS), whole("frozen", frozen), flag("layerNorm", layerNorm)];
  return [...widths, ...padding, ...others];
}

/**
 * The C function that gives this algorithm for this kind of action.
 * @param {string} algorithm
 * @param {boolean} isDiscrete
 */
function methodName(algorithm, isDiscrete) {
  if (algorithm === "ppo" || algorithm === "stream") return `pk_${algorithm}${isDiscrete ? "_discrete" : ""}`;
  if (isDiscrete === (algorithm === "dqn")) return `pk_${algorithm}`;
  throw refusal("actions", isDiscrete ? `${algorithm} needs { low, high }` : "dqn needs a number of actions");
}

/**
 * @param {import("./instance.js").Instance} instance
 * @param {Omit<Sizes, "algorithm"> & Network & {algorithm: keyof typeof USUAL}} options
 * @param {{policy: number, limit: number}} [original] For an adapter, an open policy in this instance.
 */
export function writeConfig(instance, options, original = { policy: 0, limit: 0 }) {
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const all = { ...COMMON, ...USUAL[options.algorithm], .../** @type {typeof options} */ (given) };
  const { algorithm, observations, actions, critic = {}, privileged = 0, batch, microBatch, ...others } = all;
  const { capacity, buffer = "plain", seed = 0, ...actor } = others;
  const { hidden } = actor;
  if (critic.hidden?.length === 0 && hidden.length > 0)
    throw refusal("critic", "it needs a hidden layer, as the actor has");

  const isDiscrete = typeof actions === "number";
  if (!isDiscrete && !actions?.low) throw mistyped("actions", "a number or { low, high }", actions);
  const count = isDiscrete ? whole("actions", actions) : numbers("low", actions.low).length;
  const bounds = isDiscrete
    ? [0, 0]
    : [instance.putFloats("low", actions.low), instance.putFloats("high", actions.high, count)];
  whole("seed", seed, 0, Number.MAX_SAFE_INTEGER);
  const address = instance.putWords([
    seed % 2 ** 32,
    Math.floor(seed / 2 ** 32),
    instance.c[methodName(algorithm, isDiscrete)](),
    whole("observations", observations),
    whole("privileged", privileged),
    count,
    ...bounds,
    whole("batch", batch),
    microBatch === undefined ? 0 : whole("microBatch", microBatch, 1),
    whole("capacity", capacity),
    choice("buffer", buffer, BUFFERS),
    ...hiddenWords(actor),
    ...hiddenWords({ ...actor, ...critic }),
    original.policy,
    new Uint32Array(Float32Array.of(original.limit).buffer)[0],
  ]);
  return { address, actionLength: isDiscrete ? 1 : count };
}
