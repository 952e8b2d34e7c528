import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { button, confirm, expect, openTab, say, status, test } from "./fixtures";

test("a plan shows warnings and problems before anything is applied", async ({ page, server, open }) => {
  await open("/deploy");
  await page.getByLabel("Model", { exact: true }).fill("Qwen/Qwen3-8B");
  const plan = page.getByRole("region", { name: "Plan" });
  await expect(plan).toContainText("Qwen3-8B will be created");
  await expect(page.getByText("MODEL_NOT_PINNED")).toBeVisible();
  await expect(plan).toContainText("vllm");
  await expect(button(page, "Deploy")).toBeEnabled();

  await page.getByText("More options").click();
  await page.getByLabel("Engine arguments").fill("--api-key=x");
  await expect(page.getByText("ENGINE_API_KEY")).toBeVisible();
  await expect(button(page, "Deploy")).toBeDisabled();
  await page.getByLabel("Go ahead despite").check();
  await expect(button(page, "Deploy")).toBeEnabled();
  await expect(page.getByRole("region", { name: "As code" })).toContainText('acknowledgedWarnings: ["ENGINE_API_KEY"]');

  await page.getByLabel("Replicas").fill("-1");
  await page.getByLabel("Longest context").fill("0");
  await expect(page.getByLabel("Replicas")).toHaveAccessibleDescription("Replicas is -1, but must be at least 0.");
  await expect(page.getByLabel("Longest context")).toHaveAccessibleDescription(/^Longest context is 0/);
  await expect(button(page, "Deploy")).toBeDisabled();
  await page.getByLabel("Environment").fill("A=1\nB");
  await expect(page.getByLabel("Environment")).toHaveAccessibleDescription(/line 2/);
  expect(await server.graphql("{ deployments { totalCount } }")).toEqual({ totalCount: 0 });
});

test("the form and its GraphQL, YAML and Python make the same deployment", async ({ page, server, open }) => {
  const name = `no: "a\\b" #é 🙂`;
  await open("/deploy?engine=simulator");
  await page.getByLabel("Name", { exact: true }).fill(name);
  await page.getByLabel("Replicas").fill("0");
  await page.getByLabel("Tags").fill("true, 010");
  await page.getByLabel("Engine arguments").fill("--label\n$(x) 'y'");
  await page.getByLabel("Environment").fill("A=b=c \nEMPTY=");
  await page.getByLabel("Price of a million tokens in").fill("0.25");
  await page.getByLabel("Price of a million tokens out").fill("2");
  await page.getByLabel("Let anyone").check();
  await expect(button(page, "Deploy")).toBeEnabled();
  const snippet = async (language: string) => {
    await button(page, language).click();
    return page.getByRole("region", { name: "As code" }).locator("code").innerText();
  };
  const [graphql, yaml, python] = [await snippet("GraphQL"), await snippet("YAML"), await snippet("Python")];
  await button(page, "Deploy").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);

  const take = async () => {
    const made = await server.deployment(
      name,
      "tags replicaCount price { input output } networkAccess { openToPublic } latestRevision { spec }",
    );
    await server.graphql("mutation($id: ID!) { deleteDeployment(input: {id: $id}) { changed } }", { id: name });
    await expect.poll(() => server.graphql("{ deployments { totalCount } }")).toEqual({ totalCount: 0 });
    return made;
  };
  const byForm = await take();
  expect(JSON.stringify(byForm)).toContain('"value":"b=c "');
  await server.graphql(graphql);
  expect(await take()).toEqual(byForm);
  server.run(["apply", "-f", "-"], yaml);
  expect(await take()).toEqual(byForm);

  const interpreter = process.env.INFERGATE_TEST_PYTHON;
  test.skip(!interpreter && !process.env.INFERGATE_TEST_ALL, "INFERGATE_TEST_PYTHON is not set; make test-all sets it");
  const env = {
    INFERGATE_URL: server.url,
    INFERGATE_API_KEY: server.key,
    PYTHONPATH: join(import.meta.dirname, "../../python/src"),
  };
  execFileSync(String(interpreter), ["-B", "-W", "ignore", "-c", python], { env, stdio: "pipe" });
  expect(await take()).toEqual(byForm);
});

test("switches, rules, tokens and settings change the deployment, and keep the rest", async ({
  page,
  server,
  open,
  tolerated,
}) => {
  const schedules = [{ cron: "0 9 * * *", timeZone: "UTC", durationSeconds: 60, minReplicas: 1 }];
  const id = await server.create("demo", {
    scaling: { schedules },
    defaultDeploymentStrategy: {
      type: "ROLLING",
      rollingUpdate: { maxSurge: { count: 3 } },
      guard: { maxErrorRate: 0.2 },
    },
  });
  await open(`/deployments/${id}`);

  await test.step("strategy and count", async () => {
    await button(page, "Strategy").click();
    await page.getByRole("dialog").getByLabel("Strategy").selectOption("Blue/green");
    await confirm(page);
    expect(
      await server.deployment(id, "policy { strategy guard { maxErrorRate } rollingUpdate { maxSurge { count } } }"),
    ).toEqual({
      policy: { strategy: "BLUE_GREEN", guard: { maxErrorRate: 0.2 }, rollingUpdate: { maxSurge: { count: 3 } } },
    });
    await button(page, "Scale").click();
    await confirm(page, { Replicas: "2" });
    await expect(page.getByText("2 healthy")).toBeVisible();
  });

  await test.step("a traffic switch", async () => {
    await openTab(page, "Replicas");
    await page.getByRole("switch").first().click();
    await confirm(page);
    await expect(page.getByRole("row")).toHaveText([/Replica/, /Switched off0%/, /Healthy100%/]);
    await page.getByRole("switch", { checked: false }).click();
    await expect(page.getByRole("row")).toHaveText([/Replica/, /Healthy50%/, /Healthy50%/]);
  });

  await test.step("bounds and rules", async () => {
    await openTab(page, "Scaling");
    await button(page, "Edit").click();
    await confirm(page, { "Most replicas": "4" });
    expect(
      await server.deployment(id, "scaling { maxReplicas schedules { cron timeZone durationSeconds minReplicas } }"),
    ).toEqual({
      scaling: { maxReplicas: 4, schedules },
    });
    await button(page, "Add a rule").click();
    await page.getByLabel("Metric", { exact: true }).fill("concurrency");
    await page.getByLabel("Target", { exact: true }).fill("0");
    await page.keyboard.press("Enter");
    await expect(page.getByLabel("Target", { exact: true })).toHaveAccessibleDescription(
      "Target is 0, but must be above 0.",
    );
    await confirm(page, { Target: "8" });
    await expect(page.getByRole("table")).toContainText("Hold at 8");
    await button(page, "Remove").click();
    await confirm(page);
    await expect(page.getByText("Without a rule")).toBeVisible();
  });

  await test.step("an access token", async () => {
    await openTab(page, "Tokens");
    await button(page, "Create a token").click();
    await confirm(page, { Name: "app" });
    const token = await page.getByRole("region", { name: "New token" }).locator("code").innerText();
    const call = async () =>
      (await fetch(`${server.url}/d/${id}/health`, { headers: { Authorization: `Bearer ${token}` } })).status;
    expect(await call()).toBe(200);
    await button(page, "Revoke").click();
    await confirm(page);
    await expect(page.getByText("It has no access token")).toBeVisible();
    expect(await call()).toBe(401);
  });

  await test.step("stop and start", async () => {
    await button(page, "Stop").click();
    await confirm(page);
    await expect(status(page)).toHaveText("STOPPED");
    tolerated.push(/status of 503/);
    await openTab(page, "Chat");
    await say(page, "Hello");
    await expect(page.getByRole("log")).toContainText("stopped");
    await button(page, "Start").click();
    await expect(status(page)).toHaveText("READY");
  });

  await test.step("a blocking warning has to be accepted", async () => {
    await button(page, "New revision").click();
    await page.getByLabel("Engine arguments").fill("--api-key=x");
    await button(page, "Roll out").click();
    await expect(page.getByRole("dialog")).toContainText("ENGINE_API_KEY");
    expect(await server.deployment(id, "revisions { totalCount }")).toEqual({ revisions: { totalCount: 1 } });
    await button(page, "Roll out anyway").click();
    await expect(page.getByRole("dialog")).toBeHidden();
    expect(await server.deployment(id, "revisions { totalCount }")).toEqual({ revisions: { totalCount: 2 } });
  });

  await test.step("deploying over it asks first", async () => {
    await page.goto(`${server.url}/deploy?engine=simulator`);
    await page.getByLabel("Name", { exact: true }).fill("demo");
    await button(page, "Apply").click();
    await expect(page.getByRole("dialog")).toContainText("scaling.maxReplicas");
    await confirm(page);
    expect(await server.deployment(id, "scaling { maxReplicas }")).toEqual({ scaling: { maxReplicas: null } });
  });
});
