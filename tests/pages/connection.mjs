// The page must say when its figures are out of date, and no click may take effect twice or late.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import net from "node:net";
import { finish, look, startConsole, stepTo, visit } from "./browser.mjs";

const [link, , processId] = await startConsole("slow-ai", "--out", "days");
const { port } = new URL(link);
const getDay = async () => (await (await fetch(link.replace("/?", "/state?"))).json()).day;
const listEntries = async () =>
  (await getDay()).journal.map((entry) => entry.did.split(/,| for /)[0]);

// While `heldWrites` is a list, the relay passes nothing on, not even a close.
let heldWrites = null;
const relay = net.createServer({ allowHalfOpen: true }, (client) => {
  const server = net.connect(port, "127.0.0.1");
  for (const [source, target] of [
    [client, server],
    [server, client],
  ]) {
    const pass = (write) => (heldWrites ? heldWrites.push(write) : write());
    source.on("data", (data) => pass(() => target.write(data)));
    source.on("end", () => pass(() => setTimeout(() => target.end(), 200)));
    source.on("error", () => target.destroy());
  }
});
await once(relay.listen(0, "127.0.0.1"), "listening");
const page = await visit(link.replace(port, relay.address().port));
const getButton = (name) => page.getByRole("button", { name, exact: true });

await stepTo(page, 10);
await page.getByLabel("Note").fill("once");
await page.getByText("Restart a service").click();
for (const name of ["Start slow-ai", "Add the note", "Restart it"])
  await getButton(name).dblclick({ delay: 120 });
const amount = page.getByLabel("list, per second");
await amount.fill("77");
await page.keyboard.press("Tab");
await page.getByText("to 77").waitFor();
const entries = [
  "started `slow-ai`",
  "noted",
  "restarted `gateway`",
  "set the rate of `list` to 77",
];
assert.deepEqual(await listEntries(), entries);

heldWrites = [];
await getButton("Lift every fault").click();
await amount.fill("5");
await page.keyboard.press("Enter");
await page.getByText("virtual time, connection lost").waitFor();
await page.locator(".alert", { hasText: "it did not arrive" }).waitFor();
await page.locator(".dial", { hasText: "it did not arrive" }).waitFor();
assert.equal(await amount.inputValue(), "77");
await look(page, "day-connection-lost");
const writes = heldWrites;
heldWrites = null;
for (const write of writes) write();
await page.getByText("virtual time, paused").waitFor();
await getButton("+1s").click();
await page.locator(".clock", { hasText: "0:11" }).waitFor();
assert.deepEqual(await listEntries(), entries);

// A file in the place of the output directory makes saving fail.
rmSync("days", { recursive: true });
writeFileSync("days", "");
const emergencyBox = await getButton("Lift every fault").boundingBox();
await getButton("End and save").click();
await page.getByText("Not saved").waitFor();
assert.deepEqual(await getButton("Lift every fault").boundingBox(), emergencyBox);
assert.equal(await page.locator(".diagram").getByText("FAULT").count(), 0);
page.removeAllListeners("dialog");
const [question] = await Promise.all([
  page.waitForEvent("dialog").then(async (dialog) => (await dialog.dismiss(), dialog.message())),
  getButton("Start again").click(),
]);
assert.match(question, /not saved/);
rmSync("days");
mkdirSync("days");
await getButton("Save again").click();
await page.getByText("Saved in").waitFor();

process.kill(processId, "SIGINT");
await page.getByText("Ended, saved in days/").waitFor();
while (await getDay().catch(() => null)) await page.waitForTimeout(100);
await startConsole("slow-ai", "--port", port);
await page.getByText("This link has expired").waitFor();
await finish("each click counted once");
