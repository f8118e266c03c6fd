// The loop that drives an environment: explore, step, record, update.

import { mistyped, noOthers, numbers, whole } from "./checks.js";

/**
 * @typedef {object} Outcome
 * @property {ArrayLike<number>} observation At the end of an episode, this is from before the reset.
 * @property {number} reward
 * @property {boolean} [terminated] The episode reached a final state, so no later reward counts.
 * @property {boolean} [truncated] The episode was cut short, as by a time limit.
 */

/**
 * Either method may be `async`. A discrete action is `action[0]`.
 * @typedef {object} Environment
 * @property {() => ArrayLike<number> | Promise<ArrayLike<number>>} reset Gives an episode's first observation.
 * @property {(action: Float32Array) => Outcome | Promise<Outcome>} step
 */

/**
 * @typedef {object} Episode
 * @property {number} earned The sum of its rewards.
 * @property {number} steps
 */

/**
 * @typedef {object} LearnOptions
 * @property {(episode: Episode) => unknown} [onEpisode] Is called, and awaited, as each episode ends.
 * @property {number} [updatesPerStep] For a learner with a replay buffer: 1 by default, and 5 for an adapter.
 * @property {AbortSignal} [signal] Stops before the next step, and rejects with its reason.
 */

/** How long to work before other tasks get a turn, and a slice of an update that takes far less. */
const TURN_MILLISECONDS = 12;
const SLICE_WORK = 20_000_000;

/** Lets the event loop run. A timer would be slowed to once a second in a hidden tab. */
function giveTurn() {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.addEventListener("message", () => resolve(port1.close()));
    port1.start();
    port2.postMessage(null);
  });
}

export class Loop {
  #agent;
  #isRunning = false;
  #turnStart = 0;
  /**
   * The episode that the last call left unfinished.
   * @type {Episode & {environment: Environment, observation: Float32Array} | undefined}
   */
  #episode;

  /** @param {import("./agent.js").Agent} agent */
  constructor(agent) {
    this.#agent = agent;
  }

  /**
   * @param {Environment} environment
   * @param {number} steps
   * @param {LearnOptions} options
   */
  async run(environment, steps, { onEpisode, signal, updatesPerStep = 1, ...rest }) {
    noOthers(rest);
    whole("updatesPerStep", updatesPerStep, 0, 1000);
    whole("steps", steps, 0, Number.MAX_SAFE_INTEGER);
    if (typeof environment?.reset !== "function" || typeof environment.step !== "function") {
      throw mistyped("environment", "an object with reset() and step(action)", environment);
    }
    if (this.#isRunning) throw new TypeError("this agent is already learning; await that call first");
    /** @type {Episode[]} */
    const episodes = [];
    this.#isRunning = true;
    this.#turnStart = performance.now();
    try {
      for (let count = 0; count < steps; count++) {
        signal?.throwIfAborted();
        const ended = await this.#step(environment);
        // PPO's update can take seconds, so even one update gives other tasks their turns.
        for (
          let done = 0;
          done < updatesPerStep && (this.#agent.isReady || this.#agent.isUpdating);
          await this.#share()
        ) {
          if (this.#agent.updateSlice(SLICE_WORK)) done++;
        }
        await this.#share();
        if (ended) {
          episodes.push(ended);
          await onEpisode?.(ended);
        }
      }
    } finally {
      this.#isRunning = false;
    }
    return episodes;
  }

  /**
   * Takes one step, and gives the episode if that ended it.
   * @param {Environment} environment
   */
  async #step(environment) {
    let episode = this.#episode;
    // If this step throws, the next call starts a new episode.
    this.#episode = undefined;
    if (episode?.environment !== environment) {
      if (episode) this.#agent.cut();
      episode = { environment, observation: copyOf(await environment.reset()), earned: 0, steps: 0 };
    }
    const action = this.#agent.explore(episode.observation);
    // The environment gets a copy, since it may clip the action in place.
    const outcome = await environment.step(action.slice());
    if (typeof outcome !== "object" || !outcome) throw mistyped("step(action)", "{ observation, reward }", outcome);
    const { observation: nextObservation, reward, terminated, truncated } = outcome;
    this.#agent.record({ observation: episode.observation, action, reward, nextObservation, terminated, truncated });
    const [earned, steps] = [episode.earned + reward, episode.steps + 1];
    if (terminated || truncated) return { earned, steps };
    this.#episode = { environment, observation: copyOf(nextObservation), earned, steps };
    return undefined;
  }

  async #share() {
    if (performance.now() - this.#turnStart < TURN_MILLISECONDS) return;
    await giveTurn();
    this.#turnStart = performance.now();
  }
}

/**
 * An environment may write every observation into one array.
 * @param {unknown} observation
 */
const copyOf = (observation) => new Float32Array(numbers("observation", observation));
