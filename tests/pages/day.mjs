import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { HOSTILE, finish, look, startConsole, stepTo, tipover, visit } from "./browser.mjs";

const [control, watch] = await startConsole();
const [page, watcher] = [await visit(control), await visit(watch)];
await page.getByRole("heading", { name: "Lessons" }).waitFor();
await look(page, "menu");
await page.getByRole("button", { name: /^slow-ai/ }).click();
await page.getByLabel("You are").fill("on call");
await look(page, "day-start");

await stepTo(page, 20);
await page.locator(".node.well[data-part=orders]").waitFor();
await page.getByRole("button", { name: "Start slow-ai" }).focus();
await page.keyboard.press("Enter");
await page.getByText("ON, 10s left").waitFor();
assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Lift slow-ai");
await stepTo(page, 70);
for (const each of [page, watcher]) {
  await each.getByRole("heading", { name: "Had it ended at 1:10 metastable" }).waitFor();
  await each.locator(".node.failing[data-part=list]").waitFor();
}
assert.ok(await watcher.getByRole("button", { name: "Start slow-ai" }).isDisabled());
await look(page, "day-jam");
await look(watcher, "day-watch");

await page.getByText("Add a fault").click();
await page.getByLabel("Value").fill("200");
await page.getByRole("button", { name: "Start it" }).click();
await page
  .locator(".field", { hasText: "Value" })
  .getByText('200 has no unit: write "200s" or "200ms"')
  .waitFor();
await page.getByLabel("Note").fill(HOSTILE);
await page.keyboard.press("Enter");
await watcher.getByText(HOSTILE).waitFor();
assert.equal(await page.locator(".journal li").count(), 2);
await look(page, "day-form");

await page.reload();
await page.getByRole("switch", { name: "bounded-queue" }).click();
await page.getByRole("switch", { name: "bounded-queue", checked: true }).waitFor();
await stepTo(page, 110);
await page.getByRole("heading", { name: "Had it ended at 1:50 healthy" }).waitFor();
await page.locator(".node.well[data-part=list]").waitFor();
await page.getByRole("button", { name: "End and save" }).click();
await page.getByRole("heading", { name: "The verdict healthy" }).waitFor();
await page.getByText("Saved in").waitFor();
await look(page, "day-saved");

const [folder] = readdirSync(".");
const report = await visit(pathToFileURL(`${folder}/report.html`).href);
await report.getByText("on call switched on bounded-queue").waitFor();
await report.getByText(HOSTILE).waitFor();
await look(report, "day-report", true);

const [day, replay] = [
  tipover("report", `${folder}/result.json`, "--json", "-"),
  tipover("run", `${folder}/replay.toml`, "--json", "-"),
].map((ran) => JSON.parse(ran.stdout).runs[0]);
assert.deepEqual(
  [replay.hops, replay.series, replay.verdict, replay.status],
  [day.hops, day.series, day.verdict, "passed"],
);
await finish(`the replay is ${replay.verdict}`);
