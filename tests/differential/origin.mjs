// A server for the responses that the others cannot send. Usage: node origin.mjs PORT
import http from "node:http";

const server = http.createServer({ maxHeaderSize: 1 << 20 }, (request, response) => {
  if (request.url === "/hints") response.writeEarlyHints({ link: "</a.css>; rel=preload" });
  if (request.url === "/large-header") response.setHeader("x-large", "a".repeat(60_000));
  if (request.url === "/close") response.setHeader("connection", "close");
  if (request.url === "/reason") response.statusMessage = "Quite Fine";
  if (request.url === "/many-headers") {
    for (let index = 0; index < 300; index++) response.setHeader(`x-${index}`, "1");
  }
  if (request.url === "/eof") return request.socket.end();
  if (request.url === "/reset") return request.socket.resetAndDestroy();
  if (request.url === "/cut") {
    return response
      .writeHead(200, { "content-length": 9 })
      .write("abc", () => setTimeout(() => request.socket.end(), 50));
  }
  if (request.url === "/trailers") {
    response.writeHead(200, { trailer: "x-sum" }).addTrailers({ "x-sum": "1" });
  }
  request.resume().on("end", () => response.end(`${request.rawHeaders.length > 600}`));
});
server.maxHeadersCount = 0;
server.listen(Number(process.argv[2]), "127.0.0.1");
