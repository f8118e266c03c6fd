import assert from "node:assert/strict";
import { test } from "node:test";

import { Adapter, Agent, Policy } from "policy-kernels";

import { AWKWARD, bytesOf, refusal, survives } from "./support.js";

const SEEN = [0.5, -1, 0.25];
const BOUNDS = { low: [-2], high: [2] };
const SMALL = { algorithm: "sac", observations: 3, actions: BOUNDS, hidden: [16, 16], batch: 16, capacity: 64 };

/** Episodes of one step, in which the best action is 1. */
const bandit = {
  reset: () => SEEN,
  step: ([action]) => ({ observation: SEEN, reward: -((action - 1) ** 2), terminated: true }),
};

/** Episodes of seven steps, whose observations all lie in one array. */
function corridor() {
  const observation = [0, 0, 0];
  return {
    reset: () => observation.fill(0),
    async step([action]) {
      observation[0] += 1;
      observation[1] = action;
      return { observation, reward: 1, truncated: observation[0] === 7 };
    },
  };
}

for (const own of [
  { algorithm: "sac", buffer: "compact", microBatch: 4 },
  { algorithm: "td3", buffer: "prioritized", critic: { hidden: [16, 16], activation: "elu", layerNorm: true } },
  { algorithm: "dqn", buffer: "lap", actions: 3 },
  { algorithm: "ppo" },
  { algorithm: "ppo", actions: 3 },
]) {
  test(`${JSON.stringify(own)} learns, and is saved`, async () => {
    const capacity = own.algorithm === "ppo" ? 64 : 1280;
    const options = { ...SMALL, ...own, capacity, settings: { learningRate: 0.003 } };
    const agent = await Agent.create(options);
    if (own.algorithm === "dqn") agent.set({ epsilon: 0.5 });
    assert.equal((await agent.learn(bandit, 1280)).length, 1280);
    const action = agent.act(SEEN);
    assert.ok(Math.abs(action[0] - 1) < 0.3, `${action}`);
    assert.equal(agent.counts.updates, own.algorithm === "ppo" ? 20 : 1181);

    const [restored, merged] = await Promise.all([1, 2].map((seed) => Agent.create({ ...options, seed })));
    restored.restore(agent.save());
    merged.setWeights(agent.getWeights());
    const policy = await Policy.load(agent.savePolicy());
    for (const copy of [restored, merged, policy]) assert.deepEqual(copy.act(SEEN), action);
    assert.equal(policy.choices, own.actions ?? 0);
  });
}

for (const actions of [BOUNDS, 3]) {
  test(`a streaming learner of ${JSON.stringify(actions)} learns as it records`, async () => {
    const agent = await Agent.create({ algorithm: "stream", observations: 3, actions });
    await agent.learn(bandit, 3000);
    assert.ok(Math.abs(agent.act(SEEN)[0] - 1) < 0.3, `${agent.act(SEEN)}`);
    assert.equal(agent.counts.updates, 3000);
    assert.throws(() => agent.update(), refusal("BAD_ARGUMENT", /learns as it records/));
  });
}

test("an adapter improves a policy file, says why, and gives the original back", async () => {
  const file = (await Agent.create(SMALL)).savePolicy();
  const own = (await Policy.load(file)).act(SEEN);
  const adapter = await Adapter.from(file, { actions: BOUNDS, batch: 16, settings: { roundSteps: 100 } });
  assert.deepEqual(adapter.act(SEEN), own);
  await adapter.learn(bandit, 2000);
  assert.ok(Math.abs(adapter.act(SEEN)[0] - 1) < 0.3 * Math.abs(own[0] - 1), `${adapter.act(SEEN)}`);
  assert.deepEqual((await Policy.load(adapter.savePolicy())).act(SEEN), adapter.act(SEEN));
  const { change, before, after } = adapter.decisions.findLast((decision) => decision.change === "promoted");
  assert.ok(after.mean > before.mean && after.episodes >= 3, change);
  assert.ok(Math.abs(adapter.returns.original.mean + (own[0] - 1) ** 2) < 1e-5);

  adapter.restoreOriginal();
  assert.deepEqual([adapter.act(SEEN), adapter.decisions.at(-1).change], [own, "restored"]);
  await assert.rejects(Adapter.from(file, { actions: BOUNDS, limit: 0 }), refusal("BAD_ARGUMENT", /^limit/));
});

test("a checkpoint from Rust is written back whole", async () => {
  const agent = await Agent.create({ ...SMALL, algorithm: "dqn", actions: 2, hidden: [6, 5] });
  agent.restore(bytesOf("checkpoint_v2"));
  assert.deepEqual(agent.save(), bytesOf("checkpoint_v2"));
  const other = await Agent.create(SMALL);
  assert.throws(() => other.restore(agent.save()), refusal("BAD_FILE", /another algorithm/));
});

test("a seed fixes the result, however the steps are divided", async () => {
  const saved = async (seed, ...portions) => {
    const [agent, environment] = [await Agent.create({ ...SMALL, seed }), corridor()];
    for (const steps of portions) await agent.learn(environment, steps);
    return agent.save();
  };
  assert.deepEqual(await saved(5, 3, 110, 37), await saved(5, 150));
  assert.notDeepEqual(await saved(5 + 2 ** 32, 150), await saved(5, 150));
});

test("learn does what the calls do by hand, and slices what an update does", async () => {
  const [looped, byHand, environment] = [await Agent.create(SMALL), await Agent.create(SMALL), corridor()];
  await looped.learn(corridor(), 105);
  let observation = [...environment.reset()];
  for (let count = 0; count < 105; count++) {
    const action = byHand.explore(observation);
    const { observation: nextObservation, reward, truncated } = await environment.step(action);
    byHand.record({ observation, action, reward, nextObservation, truncated });
    observation = [...(truncated ? environment.reset() : nextObservation)];
    if (byHand.isReady) byHand.update();
  }
  assert.equal(byHand.updateSlice(100), undefined);
  assert.throws(() => byHand.save(), { code: "OUT_OF_ORDER" });
  let losses;
  while (!(losses = byHand.updateSlice(100))) assert.ok(byHand.isUpdating);
  assert.deepEqual(losses, looped.update());
  assert.deepEqual(Object.keys(losses), ["critic", "actor", "entropy", "temperature"]);
  assert.deepEqual(byHand.save(), looped.save());
});

test("learn reports episodes, lets timers run, and stops on a signal", async () => {
  const [agent, seen] = [await Agent.create(SMALL), []];
  const episodes = await agent.learn(corridor(), 15, { onEpisode: (episode) => seen.push(episode) });
  assert.deepEqual([episodes, seen], Array(2).fill(Array(2).fill({ earned: 7, steps: 7 })));

  const controller = new AbortController();
  setTimeout(() => controller.abort(), 1);
  const endless = agent.learn(bandit, 1e12, { signal: controller.signal });
  await assert.rejects(agent.learn(bandit, 1), /already learning/);
  await assert.rejects(endless, { name: "AbortError" });
  await assert.rejects(agent.learn({ ...bandit, step: () => [SEEN, 0] }, 1), TypeError);
  await assert.rejects(agent.learn({ ...bandit, step: () => ({ observation: SEEN, reward: NaN }) }, 1), /reward/);
  assert.equal((await agent.learn(bandit, 1)).length, 1);
});

test("settings change together or not at all", async () => {
  const agent = await Agent.create(SMALL);
  agent.set({ gamma: 0.5, normalizeObservations: true });
  const { settings } = agent;
  assert.deepEqual([settings.gamma, settings.normalizeObservations, settings.targetEntropy], [0.5, 1, -1]);
  assert.throws(
    () => agent.set({ gamma: 0.25, tau: 2 }),
    refusal("BAD_ARGUMENT", /tau: expected a number from 0 to 1/),
  );
  assert.throws(() => agent.set({ gamma: 0.25, gama: 1 }), refusal("BAD_ARGUMENT", /gama: .* are gamma, tau/));
  assert.deepEqual(agent.settings, settings);
  assert.throws(() => agent.update(), refusal("OUT_OF_ORDER", /empty/));
});

test("wrong options are named", async () => {
  for (const [wrong, message] of [
    [{ algorithm: "a2c" }, /algorithm: expected one of sac/],
    [{ actions: 3 }, /sac needs \{ low, high \}/],
    [{ actions: { low: [0], high: [1, 2] } }, /high: expected length 1/],
    [{ batchSize: 3 }, /batchSize: there is no such option/],
    [{ hidden: [16, 0] }, /hidden: expected a whole number from 1/],
    [{ hidden: Array(9).fill(4) }, /at most 8/],
    [{ algorithm: "ppo", buffer: "lap" }, /PPO takes only/],
    [{ hidden: [12_000, 12_000] }, /2 GiB|overflow/],
  ]) {
    await assert.rejects(Agent.create({ ...SMALL, ...wrong }), message);
  }
});

test("no option or argument makes the module fail", async () => {
  for (const name of [...Object.keys(SMALL), "critic", "privileged", "microBatch", "frozen", "seed", "settings"]) {
    for (const awkward of AWKWARD) {
      const made = Agent.create({ ...SMALL, [name]: awkward });
      await made.catch((error) => assert.ok(error instanceof TypeError || error.code, error));
    }
  }
  const agent = await Agent.create(SMALL);
  const record = (observation, action, reward, nextObservation, terminated) =>
    agent.record({ observation, action, reward, nextObservation, terminated });
  survives(record, [SEEN, [0], 1, SEEN, false]);
  for (const method of ["act", "explore", "record", "set", "setWeights", "restore", "updateSlice"]) {
    survives((value) => agent[method](value), [0]);
  }
  assert.ok(Number.isFinite(agent.update().critic));
});
