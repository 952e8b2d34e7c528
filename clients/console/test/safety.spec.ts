import { join } from "node:path";
import { button, expect, openTab, say, status, test } from "./fixtures";
import { simulator } from "./server";

const markup = `<img src=x onerror="document.title='ran'"><b>x</b>`;

test("markup stays text, and the policy would stop it", async ({ page, server, open, tolerated }) => {
  const service = {
    startCommand: [process.execPath, join(import.meta.dirname, "echo-engine.js")],
    healthCheck: { path: "/" },
  };
  await server.create("", {
    metadata: { name: `name ${markup}`, tags: [`tag ${markup}`] },
    initialRevision: { modelDefinition: { models: [{ service }] } },
  });
  const showsAsText = async (text: string) => {
    await expect(page.getByText(text, { exact: true }).last()).toBeVisible();
    await expect(page.locator("main img, main b")).toHaveCount(0);
  };

  await open("/deployments");
  await showsAsText(`tag ${markup}`);
  await page.getByRole("link", { name: `name ${markup}` }).click();
  await expect(status(page)).toHaveText("READY");
  await showsAsText(`name ${markup}`);

  await openTab(page, "Chat");
  await say(page, `said ${markup}`);
  await expect(page.locator(".answer")).toHaveText(`said ${markup}`);
  await showsAsText(`said ${markup}`);
  await expect(button(page, "Clear")).toBeEnabled();
  await say(page, "**bold** [a](javascript:alert(1)) ![b](http://127.0.0.1:1/b.png)\n\n- item");
  await expect(page.locator(".answer").last().locator("strong, li")).toHaveText(["bold", "item"]);
  await expect(page.getByRole("log").locator("a, img")).toHaveCount(0);
  await expect(button(page, "Clear")).toBeEnabled();
  await say(page, "break off");
  await expect(page.getByRole("log").locator(".notice")).toContainText("broke off");
  await expect(button(page, "Ask again")).toBeVisible();

  await openTab(page, "Replicas");
  await button(page, "Logs").click();
  await showsAsText(`said ${markup}`);
  await fetch(`${server.url}/v1/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${server.key}` },
    body: JSON.stringify({ model: `name ${markup}`, messages: [{ content: `live ${markup}` }] }),
  });
  await showsAsText(`live ${markup}`);
  await expect(page).toHaveTitle(`name ${markup} · Infergate`);

  tolerated.push(/TrustedHTML/);
  const written = page.evaluate((html) => document.body.insertAdjacentHTML("beforeend", html), markup);
  await expect(written).rejects.toThrow(/TrustedHTML/);
});

test("each role is offered only what it may do", async ({ page, server, open, tolerated }) => {
  const id = await server.create("shared");
  await server.graphql(
    `mutation { createAccessToken(input: {modelDeploymentId: "shared", expiresAt: "2100-01-01"}) { token } }`,
  );
  await server.graphql(
    `mutation($revision: CreateRevisionInput!) { upsertRevisionPreset(input: {name: "small", revision: $revision}) { preset { id } } }`,
    {
      revision: simulator(),
    },
  );
  const [viewer, member] = [await server.newKey("VIEWER"), await server.newKey("MEMBER")];
  const main = page.getByRole("main");

  await test.step("a VIEWER reads", async () => {
    await open("/deploy", viewer.key);
    await expect(main.getByRole("link")).toHaveText(["shared"]);
    await main.getByRole("link").click();
    await expect(status(page)).toHaveText("READY");
    for (const [tab, shows] of Object.entries({
      Overview: "1 healthy",
      Replicas: "Healthy",
      Revisions: "Current",
      Scaling: "Without a rule",
      Tokens: "Unnamed",
      Settings: "Time to drain",
    })) {
      await openTab(page, tab);
      await expect(main).toContainText(shows);
      await expect(main.locator("button").filter({ hasNotText: /Copy|min|hours|Day|Week/ })).toHaveCount(0);
      await expect(main.getByRole("alert")).toHaveCount(0);
    }
  });

  await test.step("a MEMBER writes no revision for a local group, but deploys presets", async () => {
    await open(`/deployments/${id}/scaling`, member.key);
    await button(page, "Add a rule").click();
    await expect(page.getByLabel("Source").getByRole("option")).toHaveText([
      "The gateway",
      "The engine",
      "The machine",
    ]);
    await expect(button(page, "New revision")).toHaveCount(0);
    await page.goto(`${server.url}/deploy`);
    await button(page, "Deploy").click();
    await expect(status(page)).toHaveText("READY");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("small");
  });

  await test.step("a key that is revoked, or wrong, leads to the sign-in", async () => {
    tolerated.push(/status of 401/);
    await server.graphql(`mutation { deleteApiKey(input: {id: "${member.apiKey.id}"}) { deletedIds } }`);
    await expect(page.getByLabel("API key")).toBeVisible();
    await page.reload();
    await page.getByLabel("API key").fill("wrong");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText("key");
  });

  await test.step("signing out forgets a key that was remembered", async () => {
    await page.getByLabel("API key").fill(server.key);
    await page.getByLabel("Stay signed in").check();
    await button(page, "Sign in").click();
    await button(page, "Sign out").click();
    await expect(page.getByLabel("API key")).toBeVisible();
    expect(await page.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0);
  });
});
