// Builds the WebAssembly modules from the C interface. Each exports only what one class calls, and the
// linker drops the rest, so a page downloads only what it uses.

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const rustc = (option) => execFileSync("rustc", ["--print", option], { encoding: "utf8" }).trim();
const TARGET = "wasm32-unknown-unknown";
const targetDirectory = resolve(process.env.CARGO_TARGET_DIR ?? here("../c/target"));
const linker = join(rustc("target-libdir"), "../bin/rust-lld");

/** Compiles the C interface with these features, and returns the archive's path. */
function compile(features) {
  const options = ["--locked", "--crate-type", "staticlib", "--profile", "small", "--target", TARGET];
  options.push("--target-dir", targetDirectory, "--no-default-features", "--features", features);
  const env = { ...process.env, RUSTFLAGS: "-Ctarget-feature=+simd128" };
  execFileSync("cargo", ["rustc", ...options], { cwd: here("../c"), env, stdio: "inherit" });
  return join(targetDirectory, TARGET, "small/libpolicy_kernels_c.a");
}

/** Links a module with the C functions that some source files name, and any `more`. */
function link(archive, name, sources, more = []) {
  const named = ["instance.js", ...sources].flatMap((file) =>
    readFileSync(here(`src/${file}`), "utf8").match(/(?<=\.)pk_\w+/g),
  );
  const exports = [...new Set([...named, ...more, "__heap_base"])].map((symbol) => `--export=${symbol}`);
  const out = here(`wasm/${name}.wasm`);
  const options = [
    "--no-entry",
    "-O2",
    "--strip-all",
    "--compress-relocations",
    "--stack-first",
    "-z",
    "stack-size=131072",
  ];
  execFileSync(linker, ["-flavor", "wasm", ...options, ...exports, archive, "-o", out], { stdio: "inherit" });
  console.error(`${name}.wasm ${statSync(out).size}`);
}

mkdirSync(here("wasm"), { recursive: true });
const everything = compile("activations,layer-norm,recurrent,integer,residual,learning");
link(everything, "policy", ["policy.js"]);
link(everything, "adapter", ["agent.js", "adapter.js", "policy.js"], ["pk_adapter"]);
// Another learner's networks are neither recurrent, quantised nor adapted.
const learning = compile("activations,layer-norm,learning");
for (const name of ["sac", "td3", "dqn"]) link(learning, name, ["agent.js"], [`pk_${name}`]);
for (const name of ["ppo", "stream"]) link(learning, name, ["agent.js"], [`pk_${name}`, `pk_${name}_discrete`]);
link(learning, "sinkhorn", ["sinkhorn.js"]);
link(learning, "kernels", ["kernels.js"]);
