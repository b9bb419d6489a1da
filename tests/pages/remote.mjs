// Run in a new network namespace. It has the servers, and a veth pair to a second namespace that has the clients.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const [SERVER_ADDRESS, CLIENT_ADDRESS] = ["10.77.0.1", "10.77.0.2"];
process.env.PATH += ":/usr/sbin";

function startProcess(program, programArguments, env = {}) {
  const child = spawn(program, programArguments, { env: { ...process.env, ...env } });
  process.on("exit", () => child.kill("SIGKILL"));
  return child;
}

const holder = startProcess("unshare", ["--net", "sh", "-c", "echo ready; exec cat"]);
await once(holder.stdout, "data");
const runOnClient = (command, env = {}) =>
  spawnSync("nsenter", ["--target", `${holder.pid}`, "--net", ...command], {
    encoding: "utf8",
    env: { PATH: process.env.PATH, ...env },
  });

execFileSync("ip", ["-batch", "-"], {
  input: `link set lo up
link add server type veth peer name client netns ${holder.pid}
address add ${SERVER_ADDRESS}/24 dev server
link set server up
`,
});
const clientSetup = `ip link set lo up && ip address add ${CLIENT_ADDRESS}/24 dev client && ip link set client up`;
assert.equal(runOnClient(["sh", "-c", clientSetup]).status, 0);

function sendRequest(url, ...options) {
  const { stdout } = runOnClient([
    "curl",
    "--silent",
    "--write-out",
    "%{http_code}",
    ...options,
    `${url}`,
  ]);
  return { status: Number(stdout.slice(-3)), body: stdout.slice(0, -3) };
}

const consoleServer = startProcess(process.env.TIPOVER, [
  "console",
  "slow-ai",
  "--host",
  SERVER_ADDRESS,
]);
const lines = createInterface(consoleServer.stdout)[Symbol.asyncIterator]();
const [controlUrl, watchUrl] = [(await lines.next()).value, (await lines.next()).value];
const sendNote = (url, text) =>
  sendRequest(
    url.replace("/?", "/do?"),
    "--data",
    JSON.stringify({ who: "remote", command: { do: "note", text } }),
  );
assert.equal(new URL(watchUrl).hostname, SERVER_ADDRESS);
assert.equal(sendRequest(new URL(watchUrl).origin).status, 401);
assert.equal(sendRequest(watchUrl).status, 200);
assert.equal(sendNote(watchUrl, "from the watcher").status, 403);
assert.deepEqual(sendNote(controlUrl, "from the operator"), { status: 200, body: "null" });
const { journal } = JSON.parse(sendRequest(watchUrl.replace("/?", "/state?")).body).day;
assert.deepEqual(
  journal.map((entry) => entry.note),
  ["from the operator"],
);

const token = "remote-test-token";
const proxy = startProcess(process.env.TIPOVER, ["proxy", "--host", SERVER_ADDRESS], {
  TIPOVER_TOKEN: token,
});
await once(proxy.stderr, "data");
const linksUrl = `http://${SERVER_ADDRESS}:8474/tipover/links`;
assert.equal(sendRequest(linksUrl).status, 401);
assert.equal(sendRequest(linksUrl, "--oauth2-bearer", "incorrect").status, 401);
assert.equal(sendRequest(linksUrl, "--oauth2-bearer", token).status, 200);

console.log("both servers required a token");
process.exit(0);
