import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Policy } from "policy-kernels";

import { bytesOf, fixture, refusal, survives } from "./support.js";

const SEEN = [0.5, -1, 0.25];

for (const name of ["policy_v1", "policy_v2"]) {
  test(`the state of ${name} carries on until a reset, and a fork has its own`, async () => {
    const policy = await Policy.load(fixture(name));
    assert.deepEqual({ ...policy }, { observationLength: 3, actionLength: 2, choices: 0, isRecurrent: true });
    const [first, fork, second] = [policy.act(SEEN), policy.fork(), policy.act(SEEN)];
    assert.notDeepEqual(second, first);
    assert.deepEqual([fork.act(SEEN), fork.act(SEEN)], [first, second]);
    policy.reset();
    const action = new Float32Array(2);
    assert.equal(policy.act(Float64Array.from(SEEN), action), action);
    assert.deepEqual(action, first);
  });
}

test("forks go on working when the memory has grown", async () => {
  const policy = await Policy.load(fixture("policy_v1"));
  const forks = Array.from({ length: 2000 }, () => policy.fork());
  assert.deepEqual(forks.at(-1).act(SEEN), policy.act(SEEN));
});

test("a file comes from bytes, a blob, a response, a path or a server", async (t) => {
  const bytes = bytesOf("policy_v1");
  const server = createServer(({ url }, response) => {
    if (url === "/policy") response.end(bytes);
    else if (url !== "/stalled") response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;

  const expected = (await Policy.load(bytes)).act(SEEN);
  const offset = Uint8Array.of(0, ...bytes).subarray(1);
  const path = fileURLToPath(fixture("policy_v1"));
  for (const source of [bytes.buffer, offset, new Blob([bytes]), new Response(bytes), path, `${base}/policy`]) {
    assert.deepEqual((await Policy.load(source)).act(SEEN), expected);
  }
  await assert.rejects(Policy.load(`${base}/missing`), refusal("LOAD_FAILED", /missing: the server answered 404/));
  await assert.rejects(Policy.load(`${path}.missing`), refusal("LOAD_FAILED", /no such file/));
  await assert.rejects(Policy.load(`${base}/stalled`, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});

test("a bad file is refused with its cause", async () => {
  const bytes = bytesOf("policy_v1");
  await assert.rejects(Policy.load(bytes.subarray(0, -9)), refusal("BAD_FILE", /truncated/));
  await assert.rejects(Policy.load(bytes.with(2000, bytes[2000] ^ 1)), refusal("BAD_FILE", /checksum/));
  await assert.rejects(Policy.load(fixture("sac")), refusal("BAD_FILE", /policy-kernels convert/));
  await assert.rejects(Policy.load(new Uint8Array()), { code: "BAD_FILE" });
  await assert.rejects(Policy.load(7), TypeError);
  assert.throws(() => new Policy(bytes), /Policy.load/);
});

test("a bad observation is refused, and leaves the state as it was", async () => {
  const policy = await Policy.load(fixture("policy_v1"));
  assert.throws(() => policy.act([1, 2]), refusal("BAD_ARGUMENT", "observation: expected length 3, found 2"));
  assert.throws(() => policy.act([1, NaN, 2]), refusal("BAD_ARGUMENT", /observation: .* found NaN/));
  assert.throws(() => policy.act([1, null, 2]), TypeError);
  assert.throws(() => policy.act("123"), TypeError);
  assert.deepEqual(policy.act(SEEN), policy.fork().act(SEEN));
  survives((...values) => policy.act(...values), [SEEN, new Float32Array(2)]);
});
