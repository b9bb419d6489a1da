// The size and speed of the report, and the console's response and memory. Run it in an empty folder.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { finish, startConsole, tipover, visit } from "../tests/pages/browser.mjs";

const row = (/** @type {(string | number)[]} */ ...cells) =>
  console.log(`| ${cells.join(" | ")} |`);

function table(/** @type {string[]} */ ...header) {
  console.log();
  row(...header);
  row(...header.map(() => "---"));
}

const services = Array.from({ length: 50 }, (_, n) => {
  const calls = [2 * n + 1, 2 * n + 2].filter((to) => to < 50).map((to) => `s${to}`);
  return `service.s${n} = { workers = 8, work = { dist = "exponential", mean = "3ms" }, calls = [${JSON.stringify(calls)}] }`;
});
const fault = `fault.blip = { on = "s9", at = "20m", for = "2s", stall = true }`;
writeFileSync(
  "fifty.toml",
  [
    `duration = "1h"`,
    `load.users = { to = "s0", rate = 40, timeout = "1s" }`,
    fault,
    ...services,
  ].join("\n"),
);

table("Report", "Size", "Drawn after");
for (const name of ["slow-ai", "fifty.toml"]) {
  tipover("run", name, "--html", `${name}.html`);
  const page = await visit(pathToFileURL(`${name}.html`).href);
  const drawn = await page.evaluate(
    () =>
      new Promise((done) =>
        requestAnimationFrame(() =>
          setTimeout(() => done(document.querySelector(".node") && performance.now())),
        ),
      ),
  );
  row(name, `${(statSync(`${name}.html`).size / 1e6).toFixed(2)} MB`, `${Math.round(drawn)} ms`);
  await page.close();
}

/** From a click until the page shows that it has taken effect, in milliseconds. */
const clickOnce = () =>
  new Promise((done) => {
    const button = () => document.querySelector(".lever button");
    const [start, before] = [performance.now(), button()?.textContent];
    const look = () =>
      button()?.textContent === before
        ? requestAnimationFrame(look)
        : done(performance.now() - start);
    button()?.dispatchEvent(new Event("click"));
    look();
  });

table("Console", "Median click", "Slowest of 40");
for (const words of [["slow-ai"], ["fifty.toml"], ["slow-ai", "--live"]]) {
  const [link, , pid] = await startConsole(...words);
  const page = await visit(link);
  if (words.length === 1) await page.getByRole("button", { name: "Run" }).click();
  await page.getByText(", running").waitFor();
  const times = [];
  for (let click = 0; click < 40; click++) {
    times.push(await page.evaluate(clickOnce));
    await page.waitForTimeout(137);
  }
  times.sort((a, b) => a - b);
  row(words.join(" "), `${Math.round(times[20])} ms`, `${Math.round(times[39])} ms`);
  await page.close();
  process.kill(pid, "SIGINT");
}

const [link, , pid] = await startConsole("slow-ai");
const page = await visit(link);
const tab = await page.context().newCDPSession(page);
page.setDefaultTimeout(900_000);
await page.getByLabel("Speed").selectOption("Fastest");
await page.getByRole("button", { name: "Run" }).click();
table("A virtual day of slow-ai", "The server's peak", "The tab's heap", "Its elements");
for (const hours of [1, 2, 4, 8]) {
  await (
    hours < 8
      ? page.locator(".clock", { hasText: new RegExp(`^[${hours}-8]:..:..`) })
      : page.getByText("Saved in")
  ).waitFor();
  await tab.send("HeapProfiler.collectGarbage");
  const peak =
    Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
  const [{ usedSize }, { nodes }] = [
    await tab.send("Runtime.getHeapUsage"),
    await tab.send("Memory.getDOMCounters"),
  ];
  row(
    hours < 8 ? `${hours} h` : "8 h, and saved",
    `${Math.round(peak)} MB`,
    `${(usedSize / 1e6).toFixed(1)} MB`,
    nodes,
  );
}
await finish("");
