// What the browser tests share. With SHOTS set to a folder, they save a picture of each view there.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const PROJECTOR = { width: 1280, height: 720 };
const PHONE = { width: 390, height: 780 };

const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic"],
});

function fail(problem) {
  console.error(problem);
  process.exit(1);
}

export const HOSTILE = `</script><img src=x onerror="console.error('ran')"><!--`;

/** Opens a page that may make no error, and ask for nothing but its own origin. */
export async function visit(url) {
  const page = await browser.newPage({ viewport: PROJECTOR });
  page.setDefaultTimeout(Number(process.env.PATIENCE ?? 90_000));
  const own = url.startsWith("file:") ? url : new URL(url).origin;
  page.on("pageerror", (error) => fail(error.stack));
  // The browser logs each refused or failed request, which is no fault of the page's.
  page.on(
    "console",
    (message) =>
      message.type() === "error" &&
      !/status of 40[01]|net::ERR_(CONNECTION|EMPTY)/.test(message.text()) &&
      fail(message.text()),
  );
  page.on(
    "request",
    (request) =>
      [own, "data:"].some((start) => request.url().startsWith(start)) ||
      fail(`asked for ${request.url()}`),
  );
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(url);
  return page;
}

/** Checks that a view fits a projector in light, and a phone in dark. */
export async function look(page, name, fullPage = false) {
  for (const [size, colorScheme, suffix] of [
    [PHONE, "dark", "-phone"],
    [PROJECTOR, "light", ""],
  ]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
    if (!process.env.SHOTS) continue;
    await page.waitForTimeout(300);
    await page.screenshot({
      path: `${process.env.SHOTS}/${name}${suffix}.png`,
      fullPage: fullPage || size === PHONE,
    });
  }
}

export const tipover = (...words) =>
  spawnSync(process.env.TIPOVER, words, { encoding: "utf8", maxBuffer: 1e8 });

/** Runs a command that writes `name`.html and `name`.json, and opens the report. */
export async function openReport(name, ...commandArguments) {
  const result = tipover(...commandArguments, "--html", `${name}.html`, "--json", `${name}.json`);
  assert.ok(result.status < 2, result.stderr);
  return visit(pathToFileURL(`${name}.html`).href);
}

/** Starts a console that ends with this script, and gives its two links and its process id. */
export async function startConsole(...words) {
  const child = spawn(process.env.TIPOVER, ["console", ...words], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return [(await lines.next()).value, (await lines.next()).value, child.pid];
}

/** Steps a paused day to this time. */
export async function stepTo(page, seconds) {
  const shown = (time) => `${Math.floor(time / 60)}:${String(time % 60).padStart(2, "0")}`;
  const [minutes, rest] = (await page.locator(".clock").textContent()).split(":").map(Number);
  for (let time = 60 * minutes + rest + 10; time <= seconds; time += 10) {
    await page.getByRole("button", { name: "+10s" }).click();
    await page.locator(".clock", { hasText: shown(time) }).waitFor();
    await page.getByText("virtual time, paused").waitFor();
  }
}

export async function finish(words) {
  await browser.close();
  console.log(words);
  process.exit(0);
}
