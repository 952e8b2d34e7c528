import { readFileSync } from "node:fs";
import { button, confirm, expect, openSection, openTab, say, status, test } from "./fixtures";
import { simulator } from "./server";

const model = process.env.INFERGATE_TEST_MODEL;

test("an admin sets up a team, shares a model on llama.cpp with it, and reads what it spent", async ({
  page,
  server,
  open,
}) => {
  test.skip(!model && !process.env.INFERGATE_TEST_ALL, "INFERGATE_TEST_MODEL is not set; make test-all sets it");
  await open("/");
  await openSection(page, "Access");
  await button(page, "Create a project").click();
  await confirm(page, { Name: "search" });
  await button(page.getByRole("row", { name: "search" }), "Limits").click();
  await confirm(page, { "Budget in money": "50" });
  await page.getByRole("link", { name: "Keys" }).click();
  await button(page, "Create a key").click();
  await page.getByRole("dialog").getByLabel("Project").selectOption("search");
  await confirm(page, { "Whose it is": "=app" });
  const key = await page.getByRole("region", { name: "New key" }).locator("code").innerText();

  await openSection(page, "Deployments");
  await page.getByRole("link", { name: "Deploy a model" }).click();
  await page.getByLabel("Model", { exact: true }).fill(String(model));
  await expect(page.getByRole("region", { name: "Plan" })).toContainText("GiB of memory");
  await page.getByText("More options").click();
  await page.getByLabel("Name", { exact: true }).fill("chat");
  await page.keyboard.press("Enter");
  await expect(status(page)).toHaveText("READY");
  expect(await server.chat("chat", key)).toBe(404);
  await openTab(page, "Settings");
  await button(page, "Share").click();
  await confirm(page, {
    "Share with": "search",
    "Price of a million tokens in": "0",
    "Price of a million tokens out": "1000000",
  });
  expect(await server.chat("chat", key)).toBe(200);

  await openSection(page, "Usage");
  await page.getByLabel("Key", { exact: true }).check();
  await expect(page.getByRole("row", { name: "search" })).toContainText(/search · =app · chat1.*8\.00/);
  const saved = page.waitForEvent("download");
  await button(page, "Download CSV").click();
  expect(readFileSync(await (await saved).path(), "utf8")).toMatch(/"search","'=app","chat",1,0,\d+,\d+,8,"8"/);
  await page.getByRole("link", { name: "Infergate" }).click();
  await expect(page.getByRole("region", { name: "Budgets" })).toContainText("8.00 of 50.00 this month");
});

test("a trial fails, and the page shows why", async ({ page, server, open }) => {
  const id = await server.create("chat", { options: { capture: {} } });
  await open(`/deployments/${id}`);
  await expect(status(page)).toHaveText("READY");
  for (const n of [1, 2, 3]) expect(await server.chat("chat", server.key, { "X-Request-Id": `ticket-${n}` })).toBe(200);
  await openTab(page, "Requests");
  await expect(page.getByRole("row")).toHaveCount(4);
  await page.getByLabel("Request ID").fill("ticket-2");
  await expect(page.getByRole("row")).toHaveText([/Request/, /ticket-2.*200 answered/]);

  await openTab(page, "Overview");
  await button(page, "Strategy").click();
  await page.getByRole("dialog").getByLabel("Trial").selectOption("CAPTURES");
  await confirm(page, { "Requests to compare": "3" });
  await button(page, "New revision").click();
  await confirm(page, { "Engine arguments": "--error-rate=1" });
  const trial = page.getByRole("region", { name: "Trial" });
  await expect(trial).toContainText("Failed");
  await expect(trial).toContainText("the most allowed is 2%.");
  await expect(trial.getByRole("row", { name: "Errors" })).toHaveText("Errors0%100%");
  await expect(trial.locator("details[open] code")).toHaveText([/Hello/, /This answer comes from/, /500/]);

  await openTab(page, "Revisions");
  await expect(page.getByRole("article").first()).toContainText("Rolled back");
});

test("virtual models, chats side by side, and batches", async ({ page, server, open }) => {
  for (const name of ["east", "west"]) await server.create(name, { initialRevision: simulator("--token-delay=1ms") });
  await open("/models/virtual");
  await button(page, "Add a virtual model").click();
  await button(page, "Add a target").click();
  const dialog = page.getByRole("dialog");
  for (const [i, name] of ["east", "west"].entries())
    await dialog.getByLabel("Deployment", { exact: true }).nth(i).fill(name);
  await dialog.getByLabel("Weight").first().fill("3");
  await confirm(page, { Name: "both" });
  await expect(page.getByRole("row")).toHaveText([/Target/, /east075%Available/, /west025%Available/]);

  await page.getByRole("link", { name: "To call" }).click();
  await page.getByRole("row", { name: "both" }).getByRole("link", { name: "Chat" }).click();
  await page.getByText("Settings, and a second model").click();
  await page.getByLabel("Model to compare").fill("west");
  await page.getByLabel("Most tokens").fill("3");
  await say(page, "Hello");
  await expect(page.locator(".answer")).toHaveText(["This answer comes", "This answer comes"]);
  await expect(page.getByRole("log").getByRole("heading")).toHaveText(["both", "west"]);

  await openSection(page, "Batches");
  await button(page, "Run a batch").click();
  const line = {
    custom_id: "a",
    method: "POST",
    url: "/v1/chat/completions",
    body: { model: "both", messages: [{ role: "user", content: "Hi" }] },
  };
  await dialog
    .getByLabel("File")
    .setInputFiles({ name: "in.jsonl", mimeType: "text/plain", buffer: Buffer.from(JSON.stringify(line)) });
  await confirm(page);
  await expect(page.getByRole("table")).toContainText("Completed1 of 1 request");
  const saved = page.waitForEvent("download");
  await button(page, "Results").click();
  expect(JSON.parse(readFileSync(await (await saved).path(), "utf8")).custom_id).toBe("a");
});
