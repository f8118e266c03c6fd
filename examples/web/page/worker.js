// Trains off the page's thread, and beside that moves the pendulum that the page shows.

// In a project of your own, this is `from "policy-kernels"`.
import { Adapter, Agent, PolicyKernelsError } from "../../../bindings/js/src/index.js";
import { EPISODE_STEPS, Pendulum, STEP_SECONDS } from "./pendulum.js";

/**
 * A start with a `build` adapts the trained policy to that pendulum. With no episodes, it only shows how that does.
 * @typedef {{run: number, seed: number, episodes: number, build?: {mass: number, length: number}}} Start
 * @typedef {Start | {paused: boolean}} Order
 * @typedef {{run: number, angle: number, torque: number, returns: number[], steps: number, milliseconds: number, score?: number}} Frame
 * @typedef {{ready: true} | {failure: string} | Frame} Report
 */

/** @type {(report: Report) => void} */
const report = (message) => postMessage(message);

/** @param {unknown} error */
function fail(error) {
  console.error(error);
  report({ failure: error instanceof PolicyKernelsError ? error.code : "OTHER" });
}

const actions = { low: [-2], high: [2] };
const TEST_EPISODES = 20;

/** @param {number} seed */
const createAgent = (seed) =>
  Agent.create({
    algorithm: "sac",
    observations: 3,
    actions,
    batch: 100,
    capacity: 10_000,
    seed,
    settings: { learningRate: 1e-3 },
  });

class Run {
  /** @type {number[]} */
  #returns = [];
  #milliseconds = 0;
  /** @type {number | undefined} */
  #score;
  #stopper = new AbortController();
  #training = Promise.resolve();
  #start;
  #agent;
  #trained;
  #shown;

  /**
   * @param {Start} start
   * @param {Agent} agent
   */
  constructor(start, agent) {
    this.#start = start;
    this.#agent = agent;
    this.#trained = new Pendulum(start.seed, start.build);
    // The page has a pendulum of its own, so that watching does not change training.
    this.#shown = new Pendulum(start.seed + 0.5, start.build);
  }

  resume() {
    const { signal } = (this.#stopper = new AbortController());
    const timer = setInterval(() => this.#show(), 1000 * STEP_SECONDS);
    signal.addEventListener("abort", () => clearInterval(timer));
    this.#training = this.#train(signal)
      .catch((error) => signal.aborted || fail(error))
      .then();
  }

  async pause() {
    this.#stopper.abort();
    await this.#training;
  }

  /** @param {AbortSignal} signal */
  async #train(signal) {
    let last = performance.now();
    const addTime = () => {
      this.#milliseconds += performance.now() - last;
      last = performance.now();
    };
    /** @param {{earned: number}} episode */
    const onEpisode = ({ earned }) => {
      this.#returns.push(earned);
      addTime();
    };
    const steps = this.#start.episodes * EPISODE_STEPS - this.#agent.counts.steps;
    await this.#agent.learn(this.#trained, steps, { signal, onEpisode }).finally(addTime);
    if (this.#start.build) this.#score ??= this.#test();
  }

  /** The live policy's mean return, from the same starts each time. */
  #test() {
    const pendulum = new Pendulum(0.25, this.#start.build);
    let earned = 0;
    for (let step = 0; step < TEST_EPISODES * EPISODE_STEPS; step++) {
      if (step % EPISODE_STEPS === 0) pendulum.reset();
      earned += pendulum.step(this.#agent.act(pendulum.observation)).reward;
    }
    return earned / TEST_EPISODES;
  }

  #show() {
    const action = this.#agent.act(this.#shown.observation);
    if (this.#shown.step(action).truncated) this.#shown.reset();
    const [run, returns, milliseconds] = [this.#start.run, this.#returns, this.#milliseconds];
    report({
      run,
      angle: this.#shown.angle,
      torque: action[0],
      returns,
      steps: returns.length * EPISODE_STEPS,
      milliseconds,
      score: this.#score,
    });
  }
}

/** @type {Run | undefined} */
let current;
/** @type {Agent} */
let trained;

/** @param {Order} order */
async function obey(order) {
  await current?.pause();
  if ("seed" in order) {
    const { seed, build } = order;
    if (!build) trained = await createAgent(seed);
    current = new Run(order, build ? await Adapter.from(trained.savePolicy(), { actions, seed }) : trained);
  }
  if (!("paused" in order && order.paused)) current?.resume();
}

// The first agent is made only to load the module. Then each order waits for the one before it.
let queue = createAgent(0).then(() => report({ ready: true }), fail);
addEventListener("message", ({ data }) => {
  queue = queue.then(() => obey(data)).catch(fail);
});
