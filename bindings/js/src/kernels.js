import { ACTIVATIONS, choice, countRows, mistyped, noOthers, number, numbers, whole } from "./checks.js";
import { Instance } from "./instance.js";
import { KernelCalls, sizesOf } from "./kernel-calls.js";

/** @import { Numbers } from "./checks.js" */
/** @import { Dense, Kernel, Trajectory } from "./kernel-calls.js" */

/** @typedef {"exp" | "ln" | "relu" | "sigmoid" | "tanh" | "softplus" | "elu" | "silu" | "gelu" | "gelu_tanh" | "leaky_relu"} Elementwise */

/** The stateless kernels. Each copies its arrays in, and gives new ones. Matrices are flat and row-major. */
export class Kernels {
  #calls;
  #c;
  /** @type {Record<Elementwise, [forward: Kernel, backward: Kernel]>} */
  #elementwise;

  /** @param {import("./files.js").LoadOptions} [options] */
  static async load({ signal } = {}) {
    return new Kernels(await Instance.of("kernels", signal));
  }

  /**
   * @private
   * @param {Instance} instance
   */
  constructor(instance) {
    if (!(instance instanceof Instance)) throw new TypeError("get the kernels with `await Kernels.load()`");
    const { c } = instance;
    this.#calls = new KernelCalls(instance);
    this.#c = c;
    this.#elementwise = {
      exp: [c.pk_exp, c.pk_exp_backward],
      ln: [c.pk_ln, c.pk_ln_backward],
      relu: [c.pk_relu, c.pk_relu_backward],
      sigmoid: [c.pk_sigmoid, c.pk_sigmoid_backward],
      tanh: [c.pk_tanh, c.pk_tanh_backward],
      softplus: [c.pk_softplus, c.pk_softplus_backward],
      elu: [c.pk_elu, c.pk_elu_backward],
      silu: [c.pk_silu, c.pk_silu_backward],
      gelu: [c.pk_gelu, c.pk_gelu_backward],
      gelu_tanh: [c.pk_gelu_tanh, c.pk_gelu_tanh_backward],
      leaky_relu: [c.pk_leaky_relu, c.pk_leaky_relu_backward],
    };
  }

  /**
   * Applies a function to each value.
   * @param {Elementwise} name
   * @param {Numbers} x
   * @param {number} [slope] For `leaky_relu`.
   */
  apply(name, x, slope = 0.01) {
    const [[forward], more] = this.#named(name, slope);
    return this.#calls.inPlace("x", x, (out) => [forward, out, out, x.length, ...more]);
  }

  /**
   * The gradient at a function's input, from `grad` at its output.
   * @param {Elementwise} name
   * @param {Numbers} grad
   * @param {Numbers} at The function's input for `ln`, `softplus`, `silu` and the GELUs, and else its output.
   * @param {number} [slope] For `leaky_relu`.
   */
  backward(name, grad, at, slope = 0.01) {
    const [[, backward], more] = this.#named(name, slope);
    return this.#calls.inPlace("grad", grad, (out) => [
      backward,
      out,
      out,
      this.#calls.put("at", at, grad.length),
      grad.length,
      ...more,
    ]);
  }

  /**
   * Turns each row of logits into probabilities. A logit of `-Infinity` masks its entry.
   * @param {Numbers} logits
   * @param {number} columns
   */
  softmax(logits, columns) {
    const rows = countRows("logits", logits, whole("columns", columns, 1));
    return this.#calls.run(logits.length, (out) => [
      this.#c.pk_softmax,
      out,
      this.#calls.put("logits", logits),
      rows,
      columns,
    ]);
  }

  /**
   * The gradient at the logits, from the output `y` of `softmax`.
   * @param {Numbers} grad
   * @param {Numbers} y
   * @param {number} columns
   */
  softmaxBackward(grad, y, columns) {
    const rows = countRows("grad", grad, whole("columns", columns, 1));
    return this.#calls.run(grad.length, (out) => [
      this.#c.pk_softmax_backward,
      out,
      ...this.#calls.putAlike({ grad, y }),
      rows,
      columns,
    ]);
  }

  /**
   * The logarithm of `softmax`, without its underflow.
   * @param {Numbers} logits
   * @param {number} columns
   */
  logSoftmax(logits, columns) {
    const rows = countRows("logits", logits, whole("columns", columns, 1));
    return this.#calls.run(logits.length, (out) => [
      this.#c.pk_log_softmax,
      out,
      this.#calls.put("logits", logits),
      rows,
      columns,
    ]);
  }

  /**
   * The gradient at the logits, from the output `y` of `logSoftmax`.
   * @param {Numbers} grad
   * @param {Numbers} y
   * @param {number} columns
   */
  logSoftmaxBackward(grad, y, columns) {
    const rows = countRows("grad", grad, whole("columns", columns, 1));
    return this.#calls.run(grad.length, (out) => [
      this.#c.pk_log_softmax_backward,
      out,
      ...this.#calls.putAlike({ grad, y }),
      rows,
      columns,
    ]);
  }

  /**
   * `target + tau·(source − target)`, for `tau` from 0 to 1.
   * @param {Numbers} target
   * @param {Numbers} source
   * @param {number} tau
   */
  polyak(target, source, tau) {
    return this.#calls.inPlace("target", target, (out) => [
      this.#c.pk_polyak,
      out,
      this.#calls.put("source", source, target.length),
      target.length,
      number("tau", tau),
    ]);
  }

  /**
   * As `polyak`, with a rate that may also be above 1.
   * @param {Numbers} target
   * @param {Numbers} source
   * @param {number} rate
   */
  reptile(target, source, rate) {
    return this.#calls.inPlace("target", target, (out) => [
      this.#c.pk_reptile,
      out,
      this.#calls.put("source", source, target.length),
      target.length,
      number("rate", rate),
    ]);
  }

  /**
   * The mean of up to 32 vectors.
   * @param {Numbers[]} vectors
   * @param {Numbers} [weights] One for each vector. By default they are equal.
   */
  average(vectors, weights) {
    if (!Array.isArray(vectors) || vectors.length === 0) throw mistyped("vectors", "a list of arrays", vectors);
    const { length } = numbers("vectors", vectors[0]);
    return this.#calls.run(length, (out) => {
      const list = this.#calls.putList("vectors", vectors, length);
      return [
        this.#c.pk_average,
        out,
        list,
        weights === undefined ? 0 : this.#calls.put("weights", weights, vectors.length),
        vectors.length,
        length,
      ];
    });
  }

  /**
   * Scales a gradient down to a Euclidean norm of `maxNorm`.
   * @param {Numbers} gradient
   * @param {number} maxNorm
   */
  clipGradientNorm(gradient, maxNorm) {
    return this.#calls.inPlace("gradient", gradient, (out) => [
      this.#c.pk_clip_gradient_norm,
      out,
      0,
      gradient.length,
      number("maxNorm", maxNorm),
    ]);
  }

  /**
   * The mean squared error, and its gradient at `prediction`.
   * @param {Numbers} prediction
   * @param {Numbers} target
   */
  mse(prediction, target) {
    return this.#calls.loss(this.#c.pk_mse, prediction, target);
  }

  /**
   * The mean Huber loss, which is linear beyond `±delta`, and its gradient at `prediction`.
   * @param {Numbers} prediction
   * @param {Numbers} target
   * @param {number} [delta]
   */
  huber(prediction, target, delta = 1) {
    return this.#calls.loss(this.#c.pk_huber, prediction, target, number("delta", delta));
  }

  /**
   * `activation(x·weightsᵀ + bias)`, for each row of `x`.
   * @param {Dense} layer
   * @param {Numbers} x
   * @param {import("./checks.js").Activation} [activation]
   */
  dense(layer, x, activation = "identity") {
    const [inputs, outputs] = sizesOf(layer);
    const [rows, kind] = [countRows("x", x, inputs), choice("activation", activation, ACTIVATIONS)];
    return this.#calls.run(rows * outputs, (out) => [
      this.#c.pk_dense_forward,
      out,
      this.#calls.putLayer(layer),
      this.#calls.put("x", x),
      rows,
      kind,
    ]);
  }

  /**
   * The gradients of a layer's weights, bias and input.
   * @param {Dense} layer
   * @param {Numbers} x
   * @param {Numbers} delta The gradient at the layer's sums, before its activation.
   */
  denseBackward(layer, x, delta) {
    const [inputs, outputs] = sizesOf(layer);
    const [rows, area] = [countRows("x", x, inputs), inputs * outputs];
    const given = () => [this.#calls.putLayer(layer), this.#calls.put("delta", delta, rows * outputs)];
    const both = this.#calls.run(area + outputs, (out) => [
      this.#c.pk_dense_parameter_gradient,
      out,
      out + 4 * area,
      ...given(),
      this.#calls.put("x", x),
      rows,
    ]);
    const input = this.#calls.run(x.length, (out) => [this.#c.pk_dense_input_gradient, out, ...given(), rows]);
    return { weights: both.slice(0, area), bias: both.slice(area), input };
  }

  /**
   * `r + gamma·V′`, or just `r` where the step terminated.
   * @param {Omit<Trajectory, "truncated">} steps
   * @param {number} gamma
   */
  tdTargets({ rewards, nextValues, terminated }, gamma) {
    const { length } = numbers("rewards", rewards);
    return this.#calls.run(length, (out) => [
      this.#c.pk_td_targets,
      out,
      ...this.#calls.putAlike({ rewards, nextValues }),
      this.#calls.putFlags("terminated", terminated, length),
      length,
      number("gamma", gamma),
    ]);
  }

  /**
   * The discounted sum of each step's next `n` rewards, and of the value that follows them.
   * @param {Trajectory} steps
   * @param {number} gamma
   * @param {number} n
   */
  nStep(steps, gamma, n) {
    return this.#calls.run(numbers("rewards", steps.rewards).length, (out) => [
      this.#c.pk_n_step,
      out,
      this.#calls.putSteps(steps),
      number("gamma", gamma),
      whole("n", n),
    ]);
  }

  /**
   * Generalised advantage estimation.
   * @param {Trajectory} steps
   * @param {Numbers} values Those of each step's own observation.
   * @param {number} gamma
   * @param {number} lambda
   */
  gae(steps, values, gamma, lambda) {
    return this.#calls.advantages(this.#c.pk_gae, steps, { values }, { gamma, lambda });
  }

  /**
   * V-trace's advantages and value targets.
   * @param {Trajectory} steps
   * @param {Numbers} values
   * @param {Numbers} logRatios `ln π − ln μ`, where μ acted.
   * @param {number} gamma
   * @param {{lambda?: number, maxRho?: number, maxC?: number}} [options]
   */
  vtrace(steps, values, logRatios, gamma, { lambda = 1, maxRho = 1, maxC = 1, ...rest } = {}) {
    noOthers(rest);
    return this.#calls.advantages(this.#c.pk_vtrace, steps, { values, logRatios }, { gamma, lambda, maxRho, maxC });
  }

  /**
   * Shifts and scales advantages to a mean of 0 and a sample deviation of 1.
   * @param {Numbers} advantages
   */
  standardize(advantages) {
    return this.#calls.inPlace("advantages", advantages, (out) => [this.#c.pk_standardize, out, advantages.length]);
  }

  /**
   * Potential-based shaping: `r + gamma·Φ′ − Φ`, or `r − Φ` where the step terminated.
   * @param {{rewards: Numbers, phi: Numbers, phiNext: Numbers, terminated: boolean[]}} steps
   * @param {number} gamma
   */
  pbrs({ rewards, phi, phiNext, terminated }, gamma) {
    const { length } = numbers("rewards", rewards);
    return this.#calls.run(length, (out) => [
      this.#c.pk_pbrs,
      out,
      ...this.#calls.putAlike({ rewards, phi, phiNext }),
      this.#calls.putFlags("terminated", terminated, length),
      length,
      number("gamma", gamma),
    ]);
  }

  /**
   * `(|δ| + epsilon)^alpha`, as in prioritised replay.
   * @param {Numbers} tdErrors
   * @param {number} epsilon
   * @param {number} alpha
   */
  proportionalPriority(tdErrors, epsilon, alpha) {
    const { length } = numbers("tdErrors", tdErrors);
    return this.#calls.run(length, (out) => [
      this.#c.pk_proportional_priority,
      out,
      this.#calls.put("tdErrors", tdErrors),
      length,
      number("epsilon", epsilon),
      number("alpha", alpha),
    ]);
  }

  /**
   * `max(|δ|, 1)^alpha`, as in loss-adjusted prioritised replay.
   * @param {Numbers} tdErrors
   * @param {number} alpha
   */
  lapPriority(tdErrors, alpha) {
    const { length } = numbers("tdErrors", tdErrors);
    return this.#calls.run(length, (out) => [
      this.#c.pk_lap_priority,
      out,
      this.#calls.put("tdErrors", tdErrors),
      length,
      number("alpha", alpha),
    ]);
  }

  /**
   * A function's two kernels, and the arguments that only it takes.
   * @param {Elementwise} name
   * @param {number} slope
   */
  #named(name, slope) {
    choice("name", name, Object.keys(this.#elementwise));
    return /** @type {const} */ ([this.#elementwise[name], name === "leaky_relu" ? [number("slope", slope)] : []]);
  }
}
