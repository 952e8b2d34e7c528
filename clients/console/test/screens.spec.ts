import AxeBuilder from "@axe-core/playwright";
import { button, expect, test } from "./fixtures";
import { simulator } from "./server";

// INFERGATE_TEST_SCREENSHOTS names a folder for a picture of each screen.
const pictures = process.env.INFERGATE_TEST_SCREENSHOTS;
const looks = [
  { name: "wide", colorScheme: "light", width: 1280 },
  { name: "phone", colorScheme: "dark", width: 360 },
] as const;

test("every screen passes axe and fits its window, light and dark", async ({ page, server, open }) => {
  await server.reconfigure({ "resource-groups": [{ name: "default", devices: { "cuda.device": [0, 1, 2, 3] } }] });
  const resourceConfig = { resourceSlots: { entries: [{ resourceType: "cuda.device", quantity: 1 }] } };
  const id = await server.create("chat", {
    initialRevision: { ...simulator(), resourceConfig },
    price: { input: 150, output: 600 },
    options: { capture: {} },
    defaultDeploymentStrategy: { type: "ROLLING", trial: { source: "CAPTURES", requests: 1 } },
  });
  await server.create("broken", { initialRevision: simulator("--crash-at-start"), options: { maxRetries: 1 } });
  await server.graphql(`mutation {
    applyProject(input: {name: "default", budget: {period: MONTH, maxCost: 0.1}, quota: {entries: [{resourceType: "cuda.device", quantity: 4}]}}) { __typename }
    createProject(input: {name: "search"}) { __typename }
    createApiKey(input: {userName: "app", role: CALLER, projectId: "search", requestsPerMinute: 60, budget: {period: DAY, maxTokens: 5000}}) { key }
    setProjectSecret(input: {name: "outside-key", value: "a"}) { __typename }
    applyProvider(input: {name: "outside", baseUrl: "http://127.0.0.1:1/v1", apiKeySecret: "outside-key"}) { changed }
    applyVirtualModel(input: {name: "assistant", targets: [{deploymentId: "chat"}, {providerId: "outside", model: "big", tier: 1}]}) { changed }
    upsertRevisionPreset(input: {name: "small", description: "For trying things", revision: {modelRuntimeConfig: {runtimeVariantId: "simulator"}}}) { changed }
    applyWebhook(input: {name: "pager", url: "http://127.0.0.1:1/"}) { changed }
  }`);
  server.run(["rollout", "status", "chat"], "");
  server.run(["batch", "run", "-", "--model", "chat", "--no-wait"], "Hello\n");
  expect(await server.chat("chat")).toBe(200);
  await expect
    .poll(() => server.deployment(id, "requestCaptures { totalCount }"))
    .not.toEqual({ requestCaptures: { totalCount: 0 } });
  server.run(["env", "set", "chat", "SIMULATOR_ERROR_RATE=1", "--no-wait"], "");

  const tab = (name: string) => `/deployments/${id}/${name}`;
  const screens: [path: string, shows: string, opens?: string][] = [
    [tab(""), "This answer comes from", "Strategy"],
    ["/", "holds 1"],
    ["/deployments", "FAILED"],
    ["/deploy?engine=simulator", "will be created"],
    [tab("chat"), "Ask chat"],
    [tab("replicas"), "Healthy"],
    [tab("revisions"), "SIMULATOR_ERROR_RATE"],
    [tab("scaling"), "Without a rule", "Edit"],
    [tab("requests"), "answered"],
    [tab("tokens"), "no access token"],
    [tab("settings"), "Time to drain", "Edit"],
    [tab("events"), "Created"],
    ["/models", "assistant"],
    ["/models/virtual", "outside/big", "Edit"],
    ["/models/providers", "outside-key"],
    ["/usage", "default · chat"],
    ["/batches", "Completed", "Run a batch"],
    ["/access", "this month"],
    ["/access/keys", "CALLER of search", "Create a key"],
    ["/access/secrets", "outside-key"],
    ["/access/presets", "For trying things"],
    ["/access/webhooks", "Trying again"],
    ["/access/audit", "applyWebhook"],
  ];
  const check = async (name: string) => {
    for (const { name: look, colorScheme, width } of looks) {
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      await page.setViewportSize({ width, height: 800 });
      const { violations } = await new AxeBuilder({ page })
        .options({ resultTypes: ["violations"], preload: false })
        .setLegacyMode()
        .analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
          `${name}, ${look}`,
        )
        .toEqual([]);
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), `${name}, ${look}`).toBe(width);
      if (pictures)
        await page.screenshot({
          path: `${pictures}/${look}-${name.replace(id, "").replace(/\W+/g, "-")}.png`,
          fullPage: true,
        });
    }
  };

  await page.goto(server.url);
  await expect(page.getByLabel("API key")).toBeVisible();
  await check("sign-in");
  for (const [path, shows, opens] of screens) {
    await open(path);
    await expect(page.getByRole("main")).toContainText(shows);
    await check(path);
    if (!opens) continue;
    await button(page, opens).click();
    await check(`${path} ${opens}`);
  }
});
