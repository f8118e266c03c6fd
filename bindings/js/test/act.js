// Reads an observation a line, and prints an action a line, as `policy-kernels act` does: node act.js POLICY

import { createInterface } from "node:readline";

import { Policy } from "policy-kernels";

const policy = await Policy.load(process.argv[2]);
for await (const line of createInterface(process.stdin)) {
  console.log(policy.act(line.trim().split(/\s+/).map(Number)).join(" "));
}
