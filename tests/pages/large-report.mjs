// Reports of large topologies, and of runs that fail, stop or are compared.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { finish, look, openReport } from "./browser.mjs";

const nameService = (index) => `checkout-platform-service-${index}`;

/** A tree in which each service calls three others. The last one stalls. */
function buildTreeScenario(serviceCount) {
  const services = Array.from({ length: serviceCount }, (_, index) => {
    const callees = [1, 2, 3]
      .map((offset) => 3 * index + offset)
      .filter((callee) => callee < serviceCount);
    return `service.${nameService(index)} = { workers = 20, work = "1ms", calls = ${JSON.stringify(callees.map(nameService))} }`;
  });
  return `duration = "40s"
load.users = { to = "${nameService(0)}", rate = 20, timeout = "1s" }
fault.stall = { on = "${nameService(serviceCount - 1)}", at = "10s", for = "5s", stall = true }
${services.join("\n")}`;
}

const listNodeNames = (page) => page.locator(".node .name").allTextContents();
const measureDiagram = (page) =>
  page.locator(".diagram").evaluate((viewport) => ({
    overflows:
      viewport.scrollWidth > viewport.clientWidth || viewport.scrollHeight > viewport.clientHeight,
    hasClippedName: [...viewport.querySelectorAll(".node")].some(
      (node) =>
        node.querySelector(".name").getBoundingClientRect().right >
        node.querySelector("rect").getBoundingClientRect().right,
    ),
  }));
const getChart = (page, title) => page.locator(".chart", { hasText: title });
const listLegend = (page, title) =>
  getChart(page, title)
    .locator(".legend li")
    .evaluateAll((entries) =>
      entries.map((entry) => [
        entry.childNodes[1].textContent,
        getComputedStyle(entry.querySelector("path")).stroke,
      ]),
    );
const getSelectedText = (page, id) => page.locator(`#${id} option:checked`).textContent();

for (const [serviceCount, path] of [
  [30, [0, 2, 9, 29]],
  [200, [0, 1, 6, 21, 66, 199]],
]) {
  writeFileSync("tree.toml", buildTreeScenario(serviceCount));
  const page = await openReport(`tree-${serviceCount}`, "run", "tree.toml");
  const faulted = nameService(serviceCount - 1);
  assert.deepEqual(await listNodeNames(page), ["users", ...path.map(nameService)]);
  assert.equal((await listLegend(page, "Requests in flight"))[0][0], faulted);
  await look(page, `report-${serviceCount}-path`, true);

  await page.getByLabel("Only the failing path").uncheck();
  assert.equal(new Set(await listNodeNames(page)).size, serviceCount + 1);
  assert.deepEqual(await measureDiagram(page), { overflows: false, hasClippedName: false });
  await look(page, `report-${serviceCount}-all`, true);
  await page.getByRole("button", { name: "Zoom in" }).click();
  assert.ok((await measureDiagram(page)).overflows);

  await page.getByLabel("Find a component").fill("SERVICE-28");
  assert.deepEqual(await page.locator(".match .name").allTextContents(), [nameService(28)]);
  await page.getByLabel("Find a component").fill("service-1");
  const [frame, match] = await Promise.all(
    [".diagram", ".match"].map((selector) => page.locator(selector).first().boundingBox()),
  );
  assert.ok(match.height >= 40 && match.y >= frame.y && match.y < frame.y + frame.height);
  await page.getByLabel("Find a component").fill("absent");
  await page.getByText("No component has that name").waitFor();

  await page.getByLabel("Chart a component").selectOption(nameService(17));
  assert.deepEqual(
    (await listLegend(page, "Workers busy")).map(([name]) => name),
    [nameService(17)],
  );
  await look(page, `report-${serviceCount}-chosen`, true);
}

const SHOP = `duration = "60s"
load.users = { to = "api", rate = 60, timeout = "1s" }
service.api = { workers = 1, queue = 500, work = "10ms" }
fault.stall = { on = "api", at = "20s", for = "3s", stall = true }
variant.retries.load.users.retry.attempts = 3
`;
writeFileSync("shop.toml", SHOP);
const failed = await openReport("before", "run", "shop.toml", "--seeds", "3", "--trace", "1");
assert.equal(await getSelectedText(failed, "shown"), "retries, seed 1 (metastable)");
await failed.locator(".trouble").getByRole("link", { name: "3", exact: true }).click();
assert.equal(await getSelectedText(failed, "shown"), "retries, seed 3 (metastable)");
const [[, ownColor]] = await listLegend(failed, "Workers busy");
await failed.getByLabel("Lay over it").selectOption({ index: 1 });
assert.deepEqual(await listLegend(failed, "Workers busy"), [
  ["api", ownColor],
  ["api in base", ownColor],
]);
const attempt = failed.locator(".waterfall tr", { hasText: "attempt 1: ok" }).locator(".interval");
assert.equal(await attempt.evaluate((bar) => bar.style.width), "100%");
await look(failed, "report-seeds", true);

writeFileSync("shop.toml", `${SHOP}variant.retries.service.api.queue = 20`);
await openReport("bounded", "run", "shop.toml", "--seeds", "3");
const compared = await openReport("compared", "compare", "bounded.json", "before.json");
assert.equal(await getSelectedText(compared, "shown"), "retries, seed 1 (metastable)");
assert.equal(await getSelectedText(compared, "laid"), "bounded.json, retries, seed 1 (healthy)");
await look(compared, "report-compared", true);

writeFileSync("shop.toml", `${SHOP}stop.outage = "users.success_rate < 50%"`);
const stopped = await openReport("stopped", "run", "shop.toml", "--variant", "base");
const shadedSpan = await stopped.locator(".spark").evaluate((spark) => {
  const { x, width } = spark.querySelector(".span").getBBox();
  return [x, x + width].map((edge) => Math.round((60 * edge) / spark.viewBox.baseVal.width));
});
assert.deepEqual(shadedSpan, [20, 21]);
const offered = await stopped
  .locator(".legend li", { hasText: "offered" })
  .locator("b")
  .textContent();
assert.ok(Math.abs(parseFloat(offered) - 60) < 25, offered);
await look(stopped, "report-stopped", true);
await finish("large and failed reports were drawn");
