// Gymnasium's Pendulum-v1, as an environment for `agent.learn`. An angle of 0 is upright.

export const EPISODE_STEPS = 200;
export const STEP_SECONDS = 0.05;

export class Pendulum {
  angle = Math.PI;
  #speed = 0;
  #steps = 0;
  #resets = 0;
  #seed;
  #build;

  /** @param {number} seed Fixes where each episode starts. */
  constructor(seed, build = { mass: 1, length: 1 }) {
    this.#seed = seed;
    this.#build = build;
  }

  get observation() {
    return [Math.cos(this.angle), Math.sin(this.angle), this.#speed];
  }

  reset() {
    // Steps of an irrational share of a range spread the starts evenly over it.
    const count = 1000 * this.#seed + ++this.#resets;
    this.angle = Math.PI * (2 * ((count * Math.SQRT2) % 1) - 1);
    this.#speed = 2 * ((count * Math.sqrt(3)) % 1) - 1;
    this.#steps = 0;
    return this.observation;
  }

  /** @param {Float32Array} action */
  step([torque]) {
    this.angle -= 2 * Math.PI * Math.round(this.angle / (2 * Math.PI));
    const cost = this.angle ** 2 + 0.1 * this.#speed ** 2 + 0.001 * torque ** 2;
    const { mass, length } = this.#build;
    const acceleration = (15 * Math.sin(this.angle)) / length + (3 * torque) / (mass * length ** 2);
    this.#speed = Math.max(-8, Math.min(8, this.#speed + acceleration * STEP_SECONDS));
    this.angle += this.#speed * STEP_SECONDS;
    return { observation: this.observation, reward: -cost, truncated: ++this.#steps >= EPISODE_STEPS };
  }
}
