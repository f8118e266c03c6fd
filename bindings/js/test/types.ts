// A user's TypeScript, which the installed package's types must accept, but for the marked lines.

import { Agent, type Environment, Kernels, Policy, PolicyKernelsError, Sinkhorn } from "policy-kernels";

const environment: Environment = { reset: () => [0], step: async ([push]) => ({ observation: [push], reward: 0 }) };
const agent = await Agent.create({ algorithm: "dqn", observations: 1, actions: 2, critic: { activation: "elu" } });
export const earned: number[] = (await agent.learn(environment, 10)).map((episode) => episode.earned);
export const action: Float32Array = (await Policy.load(agent.savePolicy())).act([0]);
export const plan: Float32Array = (await Sinkhorn.create(1, 1)).solve([0], [1], [1], 0.1, { maxPasses: 9 });
export const loss: number = (await Kernels.load()).mse([1], [2]).loss;
export const isBadFile = (error: unknown) => error instanceof PolicyKernelsError && error.code === "BAD_FILE";

// @ts-expect-error There is no such algorithm.
await Agent.create({ algorithm: "a2c", observations: 1, actions: 2 });
// @ts-expect-error An observation is an array.
agent.act(1);
