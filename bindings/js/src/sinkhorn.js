import { countRows, flag, noOthers, number, numbers, refusal, whole } from "./checks.js";
import { Instance } from "./instance.js";

/** @typedef {import("./checks.js").Numbers} Numbers */

/**
 * @typedef {object} SolverOptions
 * @property {number} [tolerance] The L1 error of the marginals at which to stop, as a share of the mass. 1e-5 by default.
 * @property {number} [maxPasses] The most passes over the matrix in this call, 10,000 by default.
 * @property {boolean} [warmStart] Whether to start from the last call's potentials.
 */

const NOT_CONVERGED = 4;

/** A solver of entropic optimal transport. Matrices are flat and row-major. */
export class Sinkhorn {
  #instance;
  #handle;
  /** The rows and columns of the solution that it holds. */
  #shape = [0, 0];

  /**
   * A solver for problems of up to `rows` by `columns`.
   * @param {number} rows
   * @param {number} columns
   * @param {import("./files.js").LoadOptions} [options]
   */
  static async create(rows, columns, { signal } = {}) {
    return new Sinkhorn(await Instance.of("sinkhorn", signal), whole("rows", rows), whole("columns", columns));
  }

  /**
   * @private
   * @param {Instance} instance
   * @param {number} rows
   * @param {number} columns
   */
  constructor(instance, rows, columns) {
    if (!(instance instanceof Instance))
      throw new TypeError("make a solver with `await Sinkhorn.create(rows, columns)`");
    const { c, error } = instance;
    const size = instance.wordFrom((out) => c.pk_sinkhorn_size(out, rows, columns, error));
    this.#handle = instance.wordFrom((out) =>
      c.pk_sinkhorn_init(out, instance.allocate(size), size, rows, columns, error),
    );
    this.#instance = instance;
  }

  /**
   * The plan with row sums `a` and column sums `b` that minimises its total cost minus `epsilon` times its
   * entropy. A cost of `Infinity` forbids a pair.
   * @param {Numbers} cost
   * @param {Numbers} a
   * @param {Numbers} b
   * @param {number} epsilon
   * @param {SolverOptions} [options]
   */
  solve(cost, a, b, epsilon, options = {}) {
    const { c, error } = this.#instance;
    this.#run([numbers("a", a).length, numbers("b", b).length], () =>
      c.pk_sinkhorn_solve(
        this.#handle,
        ...this.#problem("cost", cost, a, b),
        number("epsilon", epsilon),
        this.#options(options),
        error,
      ),
    );
    return this.plan();
  }

  /**
   * A non-negative `kernel`, with its rows and columns scaled so that they sum to `a` and `b`.
   * @param {Numbers} kernel
   * @param {Numbers} a
   * @param {Numbers} b
   * @param {SolverOptions} [options]
   */
  balance(kernel, a, b, options = {}) {
    const { c, error } = this.#instance;
    this.#run([numbers("a", a).length, numbers("b", b).length], () =>
      c.pk_sinkhorn_balance(this.#handle, ...this.#problem("kernel", kernel, a, b), this.#options(options), error),
    );
    return this.plan();
  }

  /**
   * Goes on after `NOT_CONVERGED`, and gives the plan.
   * @param {Numbers} matrix The cost or kernel of that call.
   * @param {SolverOptions} [options]
   */
  resume(matrix, options = {}) {
    const { c, error } = this.#instance;
    this.#run(this.#shape, () =>
      c.pk_sinkhorn_resume(
        this.#handle,
        this.#instance.putFloats("matrix", matrix),
        matrix.length,
        this.#options(options),
        error,
      ),
    );
    return this.plan();
  }

  /**
   * Matches a rollout to a demonstration, and rewards each step with minus its share of the transport cost.
   * @param {Numbers} cost A row for each step of the rollout, and a column for each of the demonstration.
   * @param {number} steps The number of rows.
   * @param {SolverOptions & {epsilon?: number}} [options] `epsilon` is 0.01 by default.
   */
  imitationRewards(cost, steps, { epsilon = 0.01, ...options } = {}) {
    const [instance, columns] = [this.#instance, countRows("cost", cost, whole("steps", steps, 1))];
    return instance.briefly(() => {
      const out = instance.allocate(4 * steps);
      const given = [
        instance.putFloats("cost", cost),
        steps,
        columns,
        number("epsilon", epsilon),
        this.#options(options),
      ];
      this.#run([steps, columns], () =>
        instance.c.pk_sinkhorn_imitation_rewards(this.#handle, out, ...given, instance.error),
      );
      return instance.getFloats(out, steps);
    });
  }

  /** The last call's plan, even if that ran out of passes. */
  plan() {
    const [{ c, error }, length] = [this.#instance, this.#shape[0] * this.#shape[1]];
    return this.#instance.floatsFrom(length, (out) => c.pk_sinkhorn_plan(this.#handle, out, length, error));
  }

  /**
   * The sum of the last plan times `cost`.
   * @param {Numbers} cost
   */
  transportCost(cost) {
    const instance = this.#instance;
    return instance.floatsFrom(1, (out) =>
      instance.c.pk_sinkhorn_transport_cost(
        this.#handle,
        out,
        instance.putFloats("cost", cost),
        cost.length,
        instance.error,
      ),
    )[0];
  }

  /** `f` and `g` such that the last plan is `exp((f + g − cost) / epsilon)`. */
  potentials() {
    const [{ c, error }, [rows, columns]] = [this.#instance, this.#shape];
    const both = this.#instance.floatsFrom(rows + columns, (out) =>
      c.pk_sinkhorn_potentials(this.#handle, out, rows, out + 4 * rows, columns, error),
    );
    return { f: both.slice(0, rows), g: both.slice(rows) };
  }

  /** The last call's passes, the error of its marginals, and the `epsilon` that it had reached. */
  progress() {
    const { c, error } = this.#instance;
    const fields = this.#instance.floatsFrom(3, (out) => c.pk_sinkhorn_get_progress(this.#handle, out, error));
    return { passes: new Uint32Array(fields.buffer)[0], residual: fields[1], epsilon: fields[2] };
  }

  /**
   * The matrix of `1 − cos θ` between the points in `x` and those in `y`.
   * @param {Numbers} x
   * @param {Numbers} y
   * @param {number} width The number of values in a point.
   */
  cosineCost(x, y, width) {
    return this.#costs(this.#instance.c.pk_cosine_cost, x, y, width);
  }

  /**
   * The matrix of squared distances between the points in `x` and those in `y`.
   * @param {Numbers} x
   * @param {Numbers} y
   * @param {number} width The number of values in a point.
   */
  squaredDistanceCost(x, y, width) {
    return this.#costs(this.#instance.c.pk_squared_distance_cost, x, y, width);
  }

  /**
   * @param {(...values: number[]) => number} kernel
   * @param {Numbers} x
   * @param {Numbers} y
   * @param {number} width
   */
  #costs(kernel, x, y, width) {
    const instance = this.#instance;
    const [rows, columns] = [countRows("x", x, whole("width", width, 1)), countRows("y", y, width)];
    return instance.floatsFrom(rows * columns, (out) =>
      kernel(out, instance.putFloats("x", x), rows, instance.putFloats("y", y), columns, width, instance.error),
    );
  }

  /**
   * Makes a call that leaves a solution of this shape, unless it refuses its arguments.
   * @param {number[]} shape
   * @param {() => number} call
   */
  #run(shape, call) {
    const status = this.#instance.briefly(call);
    if (status === 0 || status === NOT_CONVERGED) this.#shape = shape;
    this.#instance.check(status);
  }

  /**
   * @param {string} name
   * @param {Numbers} matrix
   * @param {Numbers} a
   * @param {Numbers} b
   */
  #problem(name, matrix, a, b) {
    const put = this.#instance.putFloats.bind(this.#instance);
    return [put(name, matrix, a.length * b.length), put("a", a), a.length, put("b", b), b.length];
  }

  /** @param {SolverOptions} options */
  #options({ tolerance, maxPasses, warmStart = false, ...rest }) {
    noOthers(rest);
    // In C, 0 stands for the default.
    if (tolerance !== undefined && !(Math.fround(number("tolerance", tolerance)) > 0))
      throw refusal("tolerance", "expected a number above 0");
    const passes = maxPasses === undefined ? 0 : whole("maxPasses", maxPasses, 1);
    const address = this.#instance.putWords([0, passes, flag("warmStart", warmStart)]);
    this.#instance.floats[address / 4] = tolerance ?? 0;
    return address;
  }
}
