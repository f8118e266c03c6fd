/**
 * @typedef {"BAD_ARGUMENT" | "BAD_FILE" | "OUT_OF_ORDER" | "NOT_CONVERGED" | "INFEASIBLE" | "OUT_OF_MEMORY"
 *   | "LOAD_FAILED" | "UNSUPPORTED"} ErrorCode
 */

/** A refusal or a failure, with a `code` to tell them apart. A value of the wrong type is a `TypeError`. */
export class PolicyKernelsError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.name = "PolicyKernelsError";
    /** @readonly */
    this.code = code;
  }
}
