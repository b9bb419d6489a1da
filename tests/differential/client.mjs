// Reads a request as JSON, sends it with `fetch`, and prints the response as JSON.
import { json } from "node:stream/consumers";

const { url, method, headers, body } = await json(process.stdin);
try {
  const response = await fetch(url, { method, headers, body, redirect: "manual" });
  const text = await response.text();
  console.log(
    JSON.stringify({
      statuses: [`${response.status}`],
      headers: [...response.headers],
      body: text,
    }),
  );
} catch (error) {
  console.log(JSON.stringify({ error: error.cause?.code ?? error.message }));
}
