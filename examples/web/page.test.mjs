// Uses the page in headless Chromium, which is CHROMIUM or the one on the PATH. Build the package first.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { serve } from "./serve.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { server, url } = await serve(0);
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close().then(() => server.close()));

async function newPage(t, options = {}) {
  const context = await browser.newContext({ viewport: { width: 390, height: 720 }, ...options });
  t.after(() => context.close());
  context.setDefaultTimeout(60_000);
  return context.newPage();
}

const says = (page, hasText) => page.getByRole("status").filter({ hasText }).waitFor({ timeout: 200_000 });
const click = (page, name) => page.getByRole("button", { name }).click();
const curve = (page) => page.locator("#curve").evaluate((line) => [...line.points].map(({ y }) => y));
const enabledControls = (page) => page.locator("form :enabled:visible").count();
const withScript = (body) => (route) => route.fulfill({ contentType: "text/javascript", body });

test("the page trains, pauses, repeats a seed, and adapts", { timeout: 300_000 }, async (t) => {
  const [page, errors] = [await newPage(t), []];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(url);
  await says(page, "Ready.");

  const firstEpisodes = async (seed) => {
    await page.getByLabel("Seed").fill(String(seed));
    await click(page, /start/i);
    await page.waitForFunction(() => document.getElementById("curve").points.length >= 2);
    return (await curve(page)).slice(0, 2);
  };
  const [first, other, again] = [await firstEpisodes(0), await firstEpisodes(1), await firstEpisodes(0)];
  assert.deepEqual(again, first);
  assert.notDeepEqual(other, first);

  await page.getByRole("status").evaluate((status) => {
    window.spoken = [];
    new MutationObserver(() => window.spoken.push(status.textContent)).observe(status, { childList: true });
  });
  await click(page, "Pause");
  await page.waitForTimeout(500);
  const pausedAt = await page.locator("main").innerHTML();
  await page.waitForTimeout(500);
  assert.equal(await page.locator("main").innerHTML(), pausedAt);

  await page.getByLabel("Seed").fill("1");
  await click(page, "Resume");
  assert.equal(await page.getByLabel("Seed").inputValue(), "0");
  await says(page, "Trained");
  await page.waitForTimeout(300);
  const [paused, resumed, trained, ...others] = await page.evaluate(() => window.spoken);
  assert.deepEqual([paused, resumed, others], ["Paused, with seed 0.", "Training with seed 0.", []]);
  assert.ok(Number(trained.match(/^Trained with seed 0: return −(\d+)/)[1]) < 300, trained);
  t.diagnostic(await page.locator("#figures").textContent());

  await page.getByLabel("Mass").fill("1.7");
  await page.getByLabel("Length").fill("1.2");
  await says(page, "Changed");
  await click(page, "Adapt");
  await says(page, "Adapted");
  const adapted = await page.getByRole("status").textContent();
  const [recovered, failed] = adapted.match(/\d+/g).map(Number);
  assert.ok(failed > 475 && recovered < 0.7 * failed, adapted);
  t.diagnostic(adapted);

  const bottoms = await page
    .locator("main > *")
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().bottom));
  assert.ok(Math.max(...bottoms) <= 720, "everything is on a phone's first screen");
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 390));
  assert.ok((await page.locator("#lowest").boundingBox()).height >= 14);
  await page.screenshot({ path: here("target/phone.png") });
  await page.setViewportSize({ width: 1100, height: 640 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.screenshot({ path: here("target/desktop.png") });
  assert.deepEqual(errors, []);
});

test("the chart makes room for any return", async (t) => {
  const page = await newPage(t);
  const frame = { run: 1, angle: 0, torque: 0, returns: [-3100, -100], steps: 400, milliseconds: 1 };
  await page.route(
    "**/worker.js",
    withScript(`postMessage({ ready: true }); onmessage = () => postMessage(${JSON.stringify(frame)});`),
  );
  await page.goto(url);
  await click(page, "Start");
  await page.getByText("−3600").waitFor();
  assert.ok(Math.abs((await curve(page))[0] - 3100 / 3600) < 1e-6);
});

test("the colours need no light-dark(), which older browsers lack", () => {
  assert.doesNotMatch(readFileSync(here("page/index.html"), "utf8"), /light-dark\(/);
});

const missing = (route) => route.fulfill({ status: 404 });
const stalled = () => {};
const worker = readFileSync(here("page/worker.js"), "utf8");

for (const [name, pattern, handler, message] of [
  ["WebAssembly is off", "**/worker.js", withScript(`delete globalThis.WebAssembly;\n${worker}`), "needs WebAssembly"],
  ["main.js is missing", "**/main.js", missing, "could not be downloaded"],
  ["worker.js is missing", "**/worker.js", missing, "could not be downloaded"],
  ["a script of the package is missing", "**/agent.js", missing, "could not be downloaded"],
  ["the module is missing", "**/*.wasm", missing, "could not be downloaded"],
  ["the module is a web page", "**/*.wasm", (route) => route.fulfill({ body: "<html>" }), "could not be downloaded"],
  ["main.js stalls", "**/main.js", stalled, "taking too long"],
  ["the module stalls", "**/*.wasm", stalled, "taking too long"],
]) {
  test(`when ${name}, the page says so and can try again`, async (t) => {
    const page = await newPage(t);
    await page.clock.install();
    await page.context().route(pattern, handler, { times: 1 });
    const isRequested = page
      .context()
      .waitForEvent("request", (request) => request.url().endsWith(pattern.split(/[*/]/).at(-1)));
    await page.goto(url, { waitUntil: "commit" });
    await isRequested;
    if (handler === stalled) {
      await page.waitForFunction(() => typeof fail === "function");
      await says(page, "Loading");
      assert.equal(await enabledControls(page), 0);
      await page.clock.fastForward(20_000);
    }
    await says(page, message);
    assert.equal(await enabledControls(page), 0);
    if (handler === missing) await page.screenshot({ path: here("target/failure.png") });

    await page.getByRole("link", { name: "Try again" }).click();
    await says(page, "Ready.");
    assert.equal(await enabledControls(page), 2);
  });
}
