// Uses the page in headless Chromium, which is CHROMIUM or the one on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { MODULE, serve } from "./serve.mjs";

test("the page trains, pauses, and repeats a seed", { timeout: 300_000 }, async (t) => {
  const { server, url } = await serve(0);
  t.after(() => server.close());
  assert.ok(statSync(MODULE).size <= 130_000, `the module has ${statSync(MODULE).size} bytes`);

  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 960, height: 620 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(url);

  const status = page.getByRole("status");
  const firstEpisodes = async (seed) => {
    await page.getByLabel("Seed").fill(String(seed));
    await page.getByRole("button", { name: /start/i }).click();
    await page.waitForFunction(() => document.getElementById("curve").points.length < 4);
    await page.waitForFunction(() => document.getElementById("curve").points.length >= 4);
    return (await page.locator("#curve").getAttribute("points")).split(" ").slice(0, 4);
  };
  const [first, other, again] = [await firstEpisodes(0), await firstEpisodes(1), await firstEpisodes(0)];
  assert.deepEqual(again, first);
  assert.notDeepEqual(other, first);

  await page.getByRole("button", { name: "Pause" }).click();
  await page.waitForTimeout(500);
  const pausedAt = await status.textContent();
  await page.waitForTimeout(500);
  assert.equal(await status.textContent(), pausedAt);

  await page.getByRole("button", { name: "Resume" }).click();
  await status.filter({ hasText: "Trained: 10000 steps" }).waitFor({ timeout: 200_000 });
  const report = await status.textContent();
  t.diagnostic(`${report}; the module has ${statSync(MODULE).size} bytes`);
  assert.ok(Number(report.match(/recent return (\S+)/)[1]) > -300, report);
  await page.screenshot({ path: fileURLToPath(new URL("target/page.png", import.meta.url)) });
  assert.deepEqual(errors, []);
});
