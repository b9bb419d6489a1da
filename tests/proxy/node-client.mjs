// Drives the proxy at $API through toxiproxy-node-client, with an echo server at $ECHO behind it.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { afterEach, beforeEach, test } from "node:test";
import { Toxiproxy } from "toxiproxy-node-client";

const server = new Toxiproxy(process.env.API);
let proxy;

beforeEach(async () => {
  ({ echo: proxy } = await server.populate([
    { name: "echo", listen: "localhost:0", upstream: process.env.ECHO },
  ]));
});
afterEach(() => proxy.remove());

const add = (type, attributes) =>
  proxy.addToxic({ name: type, type, stream: "downstream", toxicity: 1, attributes });

/** Sends the text, finishes writing, and gives all that comes back and how long that took. */
async function echo(text) {
  const [host, port] = proxy.listen.split(":");
  const start = performance.now();
  const chunks = await connect({ host, port: Number(port) })
    .end(text)
    .toArray();
  return { text: chunks.join(""), ms: performance.now() - start };
}

async function takesAtLeast(ms, text) {
  const reply = await echo(text);
  assert.equal(reply.text, text);
  assert.ok(reply.ms >= ms, `it took ${reply.ms} ms`);
}

test("the proxy can be listed, disabled and reset", async () => {
  assert.match(JSON.stringify(await server.getVersion()), /2\.13\.0/);
  assert.deepEqual(Object.keys(await server.getAll()), ["echo"]);
  await proxy.update({ enabled: false, listen: proxy.listen, upstream: proxy.upstream });
  await assert.rejects(echo("x"), { code: "ECONNREFUSED" });
  await server.reset();
  await takesAtLeast(0, "x");
});

test("latency, and its update", async () => {
  const toxic = await add("latency", { latency: 100, jitter: 0 });
  await takesAtLeast(99, "late");
  await toxic.update({ attributes: { latency: 400 } });
  await takesAtLeast(399, "later");
  await toxic.remove();
  await assert.rejects(proxy.getToxic("latency"));
});

test("bandwidth", async () => {
  await add("bandwidth", { rate: 10 });
  await takesAtLeast(295, "x".repeat(3000));
});

test("slow_close", async () => {
  await add("slow_close", { delay: 300 });
  await takesAtLeast(299, "x");
});

test("slicer", async () => {
  await add("slicer", { average_size: 1, size_variation: 0, delay: 50_000 });
  await takesAtLeast(250, "sliced");
});

test("timeout", async () => {
  await add("timeout", { timeout: 0 });
  assert.equal((await echo("lost")).text, "");
});

test("reset_peer", async () => {
  await add("reset_peer", { timeout: 0 });
  await assert.rejects(echo("x"), { code: "ECONNRESET" });
});

test("limit_data", async () => {
  await add("limit_data", { bytes: 3 });
  assert.equal((await echo("abcdef")).text, "abc");
});

test("packet_loss", async () => {
  await add("packet_loss", { loss_rate: 1 });
  assert.equal((await echo("lost")).text, "");
});
