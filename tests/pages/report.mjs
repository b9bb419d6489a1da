import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { HOSTILE, finish, look, openReport } from "./browser.mjs";

const cascade = await openReport("cascade", "run", "slow-ai");
assert.ok(statSync("cascade.html").size < 1e6);
const failingAt = async (time) => {
  await cascade.getByRole("slider", { name: "Time" }).fill(String(time));
  return cascade
    .locator(".node.failing")
    .evaluateAll((nodes) => nodes.map((node) => node.dataset.part));
};
assert.deepEqual(await failingAt(10), []);
assert.deepEqual(await failingAt(80), ["list", "detail", "gateway", "orders"]);
await failingAt(26);
await look(cascade, "report", true);
await cascade.getByLabel("Lay over it").selectOption({ label: "breaker (healthy)" });
await cascade.getByText("goodput in breaker").waitFor();
await cascade.getByRole("link", { name: "all", exact: true }).click();
await cascade.getByRole("heading", { name: /^Release/ }).waitFor();
await look(cascade, "report-laid", true);

const small = `duration = "40s"
description = ${JSON.stringify(HOSTILE)}
name = ${JSON.stringify(HOSTILE)}
load.__proto__ = { to = "constructor", rate = 60, timeout = "1s", retry.attempts = 3 }
service.constructor = { workers = 1, queue = 500, work = "10ms" }
fault.stall = { on = "constructor", at = "5s", for = "3s", stall = true }
expect.${JSON.stringify(HOSTILE)} = "verdict == healthy"`;
writeFileSync("small.toml", small);
const failed = await openReport("failed", "run", "small.toml");
await failed.locator(".trouble", { hasText: HOSTILE }).waitFor();
assert.deepEqual(
  [await failed.locator(".node").count(), await failed.locator("img").count()],
  [2, 0],
);
await look(failed, "report-failed");

const findings = {
  loop: [["hysteresis", "small.toml"], "svg[aria-label='The hysteresis loop']"],
  map: [
    [
      "sweep",
      "small.toml",
      "--vary",
      "fault.stall.for=100ms..3s",
      "--vary",
      "load.__proto__.rate=20..110",
      "--steps",
      "8",
    ],
    ".map td.bad",
  ],
  explain: [["explain", "small.toml"], "pre"],
  compare: [["compare", "cascade.json", "cascade.json"], "td:text('same')"],
};
for (const [name, [words, selector]] of Object.entries(findings)) {
  const page = await openReport(name, ...words);
  await page.locator(selector).first().waitFor();
  await look(page, `report-${name}`);
}

// With no retries, the collapse and recovery rates are close or equal.
const loop = await openReport(
  "reversible",
  "hysteresis",
  "small.toml",
  "--set",
  "load.__proto__.retry=false",
  "--set",
  "service.constructor.queue=10",
);
const labels = await loop
  .locator("#loop .named")
  .evaluateAll((all) => all.map((label) => label.getBBox().y));
assert.ok(
  labels.length >= 2 && labels.every((top, index) => !index || top - labels[index - 1] >= 15),
  `${labels}`,
);
await look(loop, "report-reversible");
await finish("all reports were drawn");
