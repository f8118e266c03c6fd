// Each kernel beside a plain formula, which shows that its arguments arrive in their places.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Kernels, Sinkhorn } from "policy-kernels";

import { assertClose, refusal, survives } from "./support.js";

const kernels = await Kernels.load();
const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const geluTanh = (x) => (x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))) / 2;

/** Φ, by the midpoint rule. */
function normal(x) {
  const heights = Array.from({ length: 2000 }, (_, index) => Math.exp(-(((x * (index + 0.5)) / 2000) ** 2) / 2));
  return 0.5 + (heights.reduce((a, b) => a + b) * x) / 2000 / Math.sqrt(2 * Math.PI);
}

for (const [name, formula, takesInput] of [
  ["exp", Math.exp],
  ["ln", Math.log, true],
  ["relu", (x) => Math.max(x, 0)],
  ["sigmoid", sigmoid],
  ["tanh", Math.tanh],
  ["softplus", (x) => Math.log1p(Math.exp(x)), true],
  ["elu", (x) => (x > 0 ? x : Math.expm1(x))],
  ["silu", (x) => x * sigmoid(x), true],
  ["gelu", (x) => x * normal(x), true],
  ["gelu_tanh", geluTanh, true],
  ["leaky_relu", (x) => Math.max(x, 0.01 * x)],
]) {
  test(name, () => {
    const x = Array.from({ length: 37 }, (_, index) => 0.1 * index + (name === "ln" ? 0.5 : -1.85));
    const y = kernels.apply(name, x);
    assertClose(y, x.map(formula));
    const slopes = x.map((at) => (formula(at + 1e-6) - formula(at - 1e-6)) / 1e-6);
    assertClose(kernels.backward(name, Array(37).fill(2), takesInput ? x : y), slopes);
  });
}

const [rewards, values, nextValues] = [
  [1, 2, 3],
  [1, 1, 1],
  [2, 4, 8],
];
const steps = { rewards, nextValues, terminated: [false, false, true], truncated: [false, true, false] };
const layer = { weights: [1, 2, 3, -4, -5, -6], bias: [0.5, 1] };
const logits = [0, Math.log(3), 5, -Infinity];
const logs = [Math.log(0.25), Math.log(0.75), 0, -Infinity];

for (const [method, given, expected] of [
  ["apply", ["leaky_relu", [-2, 2], 0.25], [-0.5, 2]],
  ["softmax", [logits, 2], [0.25, 0.75, 1, 0]],
  ["logSoftmax", [logits, 2], logs],
  ["softmaxBackward", [[1, 0, 1, 1], [0.25, 0.75, 1, 0], 2], [0.1875, -0.1875, 0, 0]],
  ["logSoftmaxBackward", [[1, 0, 1, 1], logs, 2], [0.75, -0.75, 0, 0]],
  ["polyak", [[1, 2], [5, 10], 0.25], [2, 4]],
  ["reptile", [[2, 4], [1, 2], 2], [0, 0]],
  ["average", [[rewards, nextValues]], [1.5, 3, 5.5]],
  [
    "average",
    [
      [rewards, nextValues],
      [3, 1],
    ],
    [1.25, 2.5, 4.25],
  ],
  ["clipGradientNorm", [[3, 4], 1], [0.6, 0.8]],
  [
    "mse",
    [
      [5, 10],
      [1, 2],
    ],
    { loss: 40, grad: [4, 8] },
  ],
  ["huber", [[5, 10], [1, 2], 6], { loss: 19, grad: [2, 3] }],
  ["dense", [layer, [1, 0, 2], "relu"], [7.5, 0]],
  ["denseBackward", [layer, [1, 0, 2], [1, 2]], { weights: [1, 0, 2, 2, 0, 4], bias: [1, 2], input: [-7, -8, -9] }],
  ["tdTargets", [steps, 0.5], [2, 4, 3]],
  ["nStep", [steps, 0.5, 2], [3, 4, 3]],
  ["gae", [steps, values, 0.5, 0.25], { advantages: [1.375, 3, 2], targets: [2.375, 4, 3] }],
  ["vtrace", [steps, values, [0, 0, 0], 0.5, { maxRho: 0.5, maxC: 0.25 }], { targets: [1.6875, 2.5, 2] }],
  ["standardize", [[1, 3, 2]], [-1, 1, 0]],
  ["pbrs", [{ ...steps, phi: values, phiNext: nextValues }, 0.5], [1, 3, 2]],
  ["proportionalPriority", [[-3, 8], 1, 0.5], [2, 3]],
  ["lapPriority", [[0.25, -9], 0.5], [1, 3]],
]) {
  test(method, () => {
    survives((...others) => kernels[method](...others), given);
    const found = kernels[method](...given);
    if (Array.isArray(expected)) return assertClose(found, expected);
    for (const [key, value] of Object.entries(expected)) {
      assertClose(Array.isArray(value) ? found[key] : [found[key]], [value].flat());
    }
  });
}

test("a long array grows the memory, and a wrong one is named", () => {
  assert.ok(kernels.polyak(new Float32Array(1e6), new Float32Array(1e6).fill(4), 0.5).every((value) => value === 2));
  assert.throws(() => kernels.polyak([1], [1, 2], 0.5), refusal("BAD_ARGUMENT", "source: expected length 1, found 2"));
  assert.throws(() => kernels.softmax([-Infinity], 1), refusal("BAD_ARGUMENT", /row 0/));
});

test("Sinkhorn solves, resumes, balances and imitates", async () => {
  const solver = await Sinkhorn.create(3, 2);
  // Staying costs 0 and moving 1, so a quarter of the mass must move.
  const [cost, a, b] = [
    [0, 1, 1, 0],
    [0.75, 0.25],
    [0.5, 0.5],
  ];
  assert.throws(() => solver.plan(), refusal("OUT_OF_ORDER", /no solution/));
  assert.throws(() => solver.solve(cost, a, b, 0.01, { maxPasses: 1 }), { code: "NOT_CONVERGED" });
  assertClose(solver.resume(cost), [0.5, 0.25, 0, 0.25], 1e-4);
  assertClose([solver.transportCost(cost), solver.progress().epsilon], [0.25, 0.01], 1e-4);
  const { f, g } = solver.potentials();
  assertClose([Math.exp((f[0] + g[1] - 1) / 0.01)], [0.25], 1e-3);
  assert.ok(solver.progress().passes > 1);

  assertClose(solver.balance([1, 1, 1, 1], a, b), [0.375, 0.375, 0.125, 0.125]);
  assert.throws(() => solver.balance([0, 0, 1, 1], a, b), { code: "INFEASIBLE" });
  assert.throws(() => solver.solve([0, 0, 0], [1], [0.5, 0.25, 0.25], 1), /b: expected at most 2/);

  const [x, y] = [
    [1, 0, 0, 2],
    [3, 0, 0, 1],
  ];
  assertClose(solver.cosineCost(x, y, 2), cost);
  assertClose(solver.imitationRewards(solver.squaredDistanceCost(x, y, 2), 2, { epsilon: 0.05 }), [-2, -0.5], 1e-3);
  survives((...given) => solver.solve(...given), [cost, a, b, 0.1, {}]);
  survives((...given) => solver.imitationRewards(...given), [cost, 2, {}]);
  survives((...given) => solver.cosineCost(...given), [x, y, 2]);
});
