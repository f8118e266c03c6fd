// Builds the package's modules, and serves the page on localhost: node examples/web/serve.mjs [PORT]

import { once } from "node:events";
import { readFileSync, readdirSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".wasm": "application/wasm" };
const FOLDERS = {
  "/": "page/",
  "/bindings/js/src/": "../../bindings/js/src/",
  "/bindings/js/wasm/": "../../bindings/js/wasm/",
};

export async function serve(port) {
  const files = new Map([["/", here("page/index.html")]]);
  for (const [prefix, folder] of Object.entries(FOLDERS)) {
    for (const name of readdirSync(here(folder))) files.set(prefix + name, here(folder + name));
  }
  const server = createServer((request, response) => {
    const path = files.get(request.url.split("?")[0]);
    if (path) response.writeHead(200, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(readFileSync(path));
    else response.writeHead(404).end();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}/` };
}

if (realpathSync(process.argv[1]) === here("serve.mjs")) {
  try {
    await import("../../bindings/js/build.js");
    console.log(`Open ${(await serve(Number(process.argv[2] ?? 8000))).url}`);
  } catch (error) {
    console.error(`error: ${error.message}`);
    if (error.code === "ERR_SOCKET_BAD_PORT") console.error("usage: node serve.mjs [PORT]");
    process.exitCode = 1;
  }
}
