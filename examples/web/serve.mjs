// Builds the module, and serves the page on localhost: node examples/web/serve.mjs [PORT]

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const MODULE = here("target/wasm32-unknown-unknown/release/web.wasm");
const FILES = new Map([
  ["/", [here("page/index.html"), "text/html"]],
  ["/main.js", [here("page/main.js"), "text/javascript"]],
  ["/worker.js", [here("page/worker.js"), "text/javascript"]],
  ["/web.wasm", [MODULE, "application/wasm"]],
]);

export async function serve(port) {
  execFileSync("cargo", ["build", "--release", "--target-dir", "target"], { cwd: here("."), stdio: "inherit" });
  const server = createServer((request, response) => {
    const [path, type] = FILES.get(request.url.split("?")[0]) ?? [];
    if (path) response.writeHead(200, { "content-type": type }).end(readFileSync(path));
    else response.writeHead(404).end();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}/` };
}

if (realpathSync(process.argv[1]) === here("serve.mjs")) {
  try {
    console.log(`Open ${(await serve(Number(process.argv[2] ?? 8000))).url}`);
  } catch (error) {
    console.error(`error: ${error.message}`);
    if (error.code === "ERR_SOCKET_BAD_PORT") console.error("usage: node serve.mjs [PORT]");
    process.exitCode = 1;
  }
}
