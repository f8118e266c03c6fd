export { Adapter } from "./adapter.js";
export { Agent } from "./agent.js";
export { PolicyKernelsError } from "./error.js";
export { Kernels } from "./kernels.js";
export { Policy } from "./policy.js";
export { Sinkhorn } from "./sinkhorn.js";

/** @typedef {import("./adapter.js").AdapterOptions} AdapterOptions */
/** @typedef {import("./adapter.js").Decision} Decision */
/** @typedef {import("./agent.js").Losses} Losses */
/** @typedef {import("./agent.js").Step} Step */
/** @typedef {import("./config.js").AgentOptions} AgentOptions */
/** @typedef {import("./files.js").Source} Source */
/** @typedef {import("./loop.js").Environment} Environment */
/** @typedef {import("./loop.js").Episode} Episode */
