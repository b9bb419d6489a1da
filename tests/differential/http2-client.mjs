// Sends batches of HTTP/2 requests and prints how each ended. Usage: node http2-client.mjs URL
// As a correct client does, it sends a request again only if its stream was refused.
import http2 from "node:http2";

let session;
function sendRequest(body) {
  if (!session || session.closed || session.destroyed)
    session = http2.connect(process.argv[2]).on("error", () => {});
  return new Promise((resolve) => {
    const stream = session.request(
      { ":path": "/", ":method": body ? "POST" : "GET" },
      { endStream: !body },
    );
    let status;
    stream.on("response", (headers) => (status = headers[":status"]));
    stream.on("error", () => {}).resume();
    stream.on("close", () => {
      const isRefused = stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM;
      resolve(status ?? (isRefused ? sendRequest(body) : `reset ${stream.rstCode}`));
    });
    if (body) stream.end(body);
  });
}

const counts = {};
for (let batch = 0; batch < 30; batch++) {
  const requests = Array.from({ length: 10 }, (_, index) =>
    sendRequest("x".repeat(index % 2 ? 2000 : 0)),
  );
  for (const result of await Promise.all(requests)) counts[result] = (counts[result] ?? 0) + 1;
}
console.log(JSON.stringify(counts));
session.destroy();
