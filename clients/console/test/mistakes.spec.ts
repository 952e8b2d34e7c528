// What people do by accident, or at the same time as a colleague.
import { button, confirm, expect, openSection, openTab, say, status, test } from "./fixtures";
import { simulator } from "./server";

test("nothing secret outlives signing out, in any tab", async ({ page, context, server, open }) => {
  await open("/");
  const other = await context.newPage();
  await other.goto(`${server.url}/playground#key=${server.key}`);
  await other.getByRole("button", { name: "Choose operation to run" }).click();
  await other.getByRole("menuitemradio", { name: "DeploySimulator" }).click();
  await button(other, "Run operation").click();
  await expect(other.getByRole("region", { name: "Result Window" })).toContainText("endpointUrl");
  expect(await other.evaluate(() => Object.keys(localStorage))).toEqual(["infergate-signed-in"]);

  await button(page, "Sign out").click();
  await expect(other.getByLabel("API key")).toBeVisible();
  expect(await other.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0);
});

test("a canary moves one step at a time, and says what would end it", async ({ page, server, open }) => {
  const steps = [{ trafficRatio: 0.1, holdSeconds: 3600 }, { trafficRatio: 0.5 }];
  const id = await server.create("demo", { defaultDeploymentStrategy: { type: "CANARY", canary: { steps } } });
  await open(`/deployments/${id}/`);
  await expect(status(page)).toHaveText("READY");
  server.run(["env", "set", "demo", "A=1", "--no-wait"], "");
  const rollout = page.getByRole("region", { name: "Rollout" });
  await expect(rollout.getByRole("listitem")).toHaveText([/90%/, /10%/]);
  await button(page, "Promote").dblclick();
  await expect(rollout).toContainText("This is step 2 of 2. After it, the new revision gets all requests.");
  await expect(rollout).toContainText("Awaiting promotion");
  await expect(rollout).not.toContainText("promoteRollout");
  expect(await server.chat("demo")).toBe(200);
  await expect(rollout.getByRole("row", { name: "Requests" })).toHaveText(/Requests(01|10)/);

  await button(page, "Scale").click();
  await page.getByLabel("Replicas").fill("0");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toContainText("becomes the current one");
  await button(page, "Cancel").click();
  await button(page, "Stop").click();
  await confirm(page);
  await expect(rollout).toContainText("Paused");
  expect(await server.deployment(id, "replicaCount rollout { step }")).toEqual({
    replicaCount: 1,
    rollout: { step: 2 },
  });
});

test("an edit does not erase a colleague's", async ({ page, server, open }) => {
  const id = await server.create("demo", { replicaCount: 0, initialRevision: simulator("--quiet") });
  const dialog = page.getByRole("dialog");
  let idle = 28_800;
  const isRefused = async () => {
    idle += 3600;
    await server.graphql(
      `mutation { updateDeployment(input: {id: "demo", scaling: {idleSeconds: ${idle}}}) { changed } }`,
    );
    await dialog.getByRole("button").last().click();
    await expect(dialog).toContainText("Someone else has changed it");
    await button(page, "Cancel").click();
  };
  await open(`/deployments/${id}/scaling`);
  await button(page, "Edit").click();
  await isRefused();
  await expect(page.getByRole("region", { name: "Bounds" })).toContainText("After 9 hours");

  await button(page, "New revision").click();
  await page.getByLabel("Engine arguments").fill("--quiet\n");
  await button(page, "Roll out").click();
  await expect(dialog).toContainText("Nothing has changed");
  await page.getByLabel("Engine arguments").fill("--label=new");
  await isRefused();

  await page.goto(`${server.url}/deploy?engine=simulator`);
  await page.getByLabel("Name", { exact: true }).fill("demo");
  await button(page, "Apply").click();
  await expect(dialog).toContainText("10 hours");
  await isRefused();
  expect(await server.deployment(id, "scaling { idleSeconds }")).toEqual({ scaling: { idleSeconds: idle } });
});

test("a form says what is wrong where it is, and keeps what was typed", async ({ page, server, open, tolerated }) => {
  await open("/deploy");
  await button(page, "Deploy").click();
  await expect(page.getByLabel("Model", { exact: true })).toHaveAccessibleDescription(/Model is needed/);
  await page.getByText("More options").click();
  await page.getByLabel("Engine", { exact: true }).selectOption("simulator");
  await page.getByLabel("Engine arguments").fill("--token-delay=200ms");
  await page.getByLabel("Replicas").fill("1.5");
  await page.getByLabel("Name", { exact: true }).fill("Zed");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Replicas")).toBeFocused();
  await expect(page.getByLabel("Replicas")).toHaveAccessibleDescription("Replicas must be a whole number.");

  await openSection(page, "Usage");
  await page.goBack();
  await expect(page.getByLabel("Name", { exact: true })).toHaveValue("Zed");
  tolerated.push(/net::ERR_(CONNECTION|EMPTY_RESPONSE)/, /WebSocket connection to/);
  await server.stop("SIGTERM");
  await page.getByLabel("Replicas").fill("1");
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await server.start();
  await expect(page.getByRole("region", { name: "Plan" })).toContainText("Zed will be created");
  await button(page, "Deploy").click();
  await expect(status(page)).toHaveText("READY");

  await openTab(page, "Chat");
  await say(page, "Hello");
  await expect(page.locator(".answer")).not.toBeEmpty();
  await button(page, "Interrupt").dblclick();
  await openTab(page, "Events");
  await page.getByLabel("By", { exact: true }).selectOption("people");
  await expect(page.getByRole("row")).toHaveText([/Event/, /Created.*admin/]);
  await openTab(page, "Chat");
  await expect(page.getByRole("log")).toContainText(/Hello.*Interrupted/);

  await server.create("alpha", { replicaCount: 0 });
  await openSection(page, "Deployments");
  await page.getByLabel("Order").selectOption("By name");
  await page.getByLabel("Search").fill("simul");
  await expect(page.locator("a.name")).toHaveText(["alpha", "Zed"]);
  await page.getByRole("link", { name: "Zed" }).click();
  await page.getByRole("link", { name: "← Deployments" }).click();
  await expect(page.getByLabel("Search")).toHaveValue("simul");
});

test("a crash stays in the log, a token's secret on the page, and a dialog until it is done", async ({
  page,
  server,
  open,
}) => {
  const id = await server.create("demo", { initialRevision: simulator("--crash-after=3s") });
  await open(`/deployments/${id}/replicas`);
  await button(page, "Logs").first().click();
  await expect(page.getByRole("log")).toContainText(/listening.*the simulator crashed.*listening/);
  await page.getByText("Why it restarted").click();
  await expect(page.getByRole("table")).toContainText("the simulator crashed");

  await openTab(page, "Tokens");
  await button(page, "Create a token").click();
  await confirm(page, { Name: "first" });
  let release = () => {};
  await page.route("**/graphql", async (route) => {
    if (route.request().postData()?.includes("CreateToken"))
      await new Promise<void>((resolve) => {
        release = resolve;
      });
    await route.continue();
  });
  await button(page, "Create a token").click();
  await page.getByLabel("Requests a minute").fill("-1");
  const sent = page.waitForRequest((request) => Boolean(request.postData()?.includes("CreateToken")));
  await page.keyboard.press("Enter");
  await sent;
  await page.keyboard.press("Escape");
  await expect(button(page, "Cancel")).toBeDisabled();
  release();
  await expect(page.getByLabel("Requests a minute")).toHaveAttribute("aria-invalid", "true");
  await button(page, "Cancel").click();
  await expect(page.getByRole("region", { name: "New token" })).toContainText("first");

  await button(page, "Revoke").click();
  await confirm(page);
  await expect(page.getByRole("main")).toBeFocused();
  const expiresAt = new Date(Date.now() + 5000).toISOString();
  await server.graphql(
    `mutation { createAccessToken(input: {modelDeploymentId: "demo", expiresAt: "${expiresAt}"}) { token } }`,
  );
  await expect(page.getByRole("table")).toContainText("Expired");
});
