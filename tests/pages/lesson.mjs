import assert from "node:assert/strict";
import { finish, look, startConsole, stepTo, visit } from "./browser.mjs";

const page = await visit((await startConsole())[0]);
await page.getByRole("button", { name: /Isolation/ }).click();
await page.getByText("1. Predict").waitFor();
assert.ok(await page.getByRole("button", { name: "Start slow-ai" }).isDisabled());
await look(page, "lesson-predict");

await page.getByRole("button", { name: "Nothing: they do not depend on it" }).click();
await page.getByText("Still to do: start slow-ai.").waitFor();
assert.equal(await page.evaluate(() => document.activeElement.closest("aside")?.id), "lesson");
assert.equal(
  (await page.locator(".hint").textContent()).trim(),
  "Nothing moves until the clock runs.",
);
await stepTo(page, 10);
await page.getByRole("button", { name: "Start slow-ai" }).click();
await page.getByText("ON, 10s left").waitFor();
await look(page, "lesson-push");
await stepTo(page, 30);
await page.getByText("Let it run for 5s more.").waitFor();
await stepTo(page, 40);
await page.getByText("Not as you predicted. They fail too.").waitFor();
await page.getByText(/Only \d(\.\d+)?% of lists were answered/).waitFor();
await look(page, "lesson-explained");

await page.getByRole("button", { name: "Next step" }).click();
await page.getByRole("button", { name: "Lists are safe" }).click();
await page.getByRole("button", { name: "Do it for me" }).click();
await page.getByRole("button", { name: "Pause" }).click();
await page.getByRole("button", { name: "Run", exact: true }).click();
await page.getByText("✓ As you predicted").waitFor();
await page.getByText("100% of lists were answered").waitFor();
await page.getByRole("button", { name: "Previous step" }).click();
await page.getByText("Isolation, 1 of 2").waitFor();
await finish("both steps were explained");
