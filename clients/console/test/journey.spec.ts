import { button, confirm, expect, openTab, say, status, test } from "./fixtures";

test("from signing in to deleting, without a reload", async ({ page, server }) => {
  let loads = 0;
  page.on("load", () => loads++);
  const rollout = page.getByRole("region", { name: "Rollout" });
  const split = rollout.getByRole("listitem");

  await test.step("sign in", async () => {
    await page.goto(server.url);
    await page.getByLabel("API key").fill(server.key);
    await page.keyboard.press("Enter");
    await expect(page.getByText("Nothing is deployed yet")).toBeVisible();
  });

  await test.step("deploy, and watch it turn READY", async () => {
    await page.getByRole("link", { name: "Deploy the simulator" }).click();
    await page.getByLabel("Name", { exact: true }).fill("demo");
    await page.getByLabel("Replicas").fill("2");
    await page.getByLabel("Engine arguments").fill("--load-time=2s\n--token-delay=100ms");
    await page.getByLabel("Environment").fill("SIMULATOR_LABEL=one\nSPARE=1");
    await expect(page.getByRole("region", { name: "Plan" })).toContainText("demo will be created");
    await button(page, "Deploy").click();
    await expect(status(page)).toHaveText("DEPLOYING");
    await expect(status(page)).toHaveText("READY");
    await expect(rollout).toContainText("2 healthy");
  });

  await test.step("chat", async () => {
    await openTab(page, "Chat");
    await say(page, "Hello");
    const answer = page.locator(".answer");
    await expect(answer).not.toBeEmpty();
    const beginning = await answer.innerText();
    await expect(button(page, "Clear")).toBeEnabled();
    expect((await answer.innerText()).length, "the answer streams").toBeGreaterThan(beginning.length);
    await openTab(page, "Overview");
    await expect(page.getByRole("figure").filter({ hasText: "Requests" }).locator("strong")).toHaveText("1");
    await expect(page.getByRole("figure").filter({ hasText: "Tokens" })).toContainText("16 generated");
    await expect(page.getByRole("figure").filter({ hasText: "first token" })).toContainText("median");
  });

  await test.step("roll out a canary, and promote it", async () => {
    await button(page, "Strategy").click();
    await page.getByRole("dialog").getByLabel("Strategy", { exact: true }).selectOption("Canary");
    await confirm(page, { "Step 1: percent of requests": "25" });
    await button(page, "New revision").click();
    await confirm(page, { "Engine arguments": "", Environment: "SIMULATOR_LABEL=two" });
    await expect(rollout).toContainText("Awaiting promotion");
    await expect(split).toHaveText(["Revision 1 · 75%", "Revision 2 · 25%"]);
    await button(page, "Promote").click();
    await expect(rollout).toContainText("Succeeded");
    await expect(split).toHaveText(["Revision 2 · 100%"]);

    await openTab(page, "Revisions");
    const newest = page.getByRole("article").first();
    await expect(newest.locator("del")).toHaveText([/one/, /SPARE/, /--load-time/]);
    await expect(newest.locator("ins")).toHaveText([/two/]);
  });

  await test.step("roll back", async () => {
    await openTab(page, "Overview");
    await button(page, "Roll back").click();
    await expect(page.getByRole("dialog").locator("ins").first()).toContainText("one");
    await confirm(page);
    await expect(split).toHaveText(["Revision 1 · 100%"]);
    await expect(status(page)).toHaveText("READY");
  });

  await test.step("abort a canary", async () => {
    await button(page, "New revision").click();
    await confirm(page, { "Engine arguments": "" });
    await expect(split).toHaveText(["Revision 1 · 75%", "Revision 3 · 25%"]);
    await button(page, "Abort").click();
    await confirm(page);
    await expect(rollout).toContainText("Rolled back");
    await expect(split).toHaveText(["Revision 1 · 100%"]);
  });

  await test.step("read logs and events", async () => {
    await openTab(page, "Replicas");
    await button(page.getByRole("row", { name: /Revision 1/ }).first(), "Logs").click();
    await expect(page.getByRole("log")).toContainText("127.0.0.1");
    await openTab(page, "Events");
    await expect(page.getByRole("table")).toContainText("Aborted the rollout.");
  });

  await test.step("delete", async () => {
    await button(page, "Delete").click();
    await page.keyboard.press("Enter");
    await expect(page.getByRole("dialog"), "the focus starts on Cancel").toBeHidden();
    await expect(button(page, "Delete")).toBeFocused();
    expect(await server.deployment("demo", "status")).toEqual({ status: "READY" });
    await page.keyboard.press("Enter");
    await confirm(page);
    await expect(page.getByText("Nothing is deployed yet")).toBeVisible();
  });
  expect(loads).toBe(1);
});

test("the playground runs its examples from the binary", async ({ page, server, open }) => {
  await open("/playground");
  const run = async (example: string) => {
    await page.getByRole("button", { name: "Choose operation to run" }).click();
    await page.getByRole("menuitemradio", { name: example }).click();
    await button(page, "Run operation").click();
  };
  const result = page.getByRole("region", { name: "Result Window" });
  await run("DeploySimulator");
  await expect(result).toContainText("endpointUrl");
  expect(await server.deployment("hello", "tags")).toEqual({ tags: ["example"] });
  await run("Watch");
  await expect(result).toContainText("READY");
  expect(page.url()).toBe(`${server.url}/playground`);
});
