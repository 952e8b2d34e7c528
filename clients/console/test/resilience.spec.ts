import { button, expect, openTab, status, test } from "./fixtures";
import { simulator } from "./server";

const fleet = Number(process.env.INFERGATE_TEST_DEPLOYMENTS ?? 1000);

test("with a large fleet, the list and Home fetch one page and few times", async ({ page, server, open }) => {
  const nameOf = (n: number) => `model-${String(n).padStart(4, "0")}`;
  const names = page.locator("a.name");
  let fetches = 0;
  page.on("request", (request) => {
    if (request.postData()?.includes("query Deployments")) fetches++;
  });
  await open("/?sort=name");
  await expect(page.getByText("Nothing is deployed yet")).toBeVisible();

  const started = Date.now();
  for (let first = 0; first < fleet; first += 50) {
    const creations = Array.from(
      { length: 50 },
      (_, i) =>
        `d${i}: createDeployment(input: {metadata: {name: "${nameOf(first + i)}"}, replicaCount: 0, initialRevision: $revision}) { changed }`,
    );
    await server.graphql(`mutation($revision: CreateRevisionInput) { ${creations.join("\n")} }`, {
      revision: simulator(),
    });
  }
  await expect(page.getByText(`${fleet.toLocaleString("en")} deployments`)).toBeVisible();
  expect(fetches, "about two a second at most").toBeLessThan((Date.now() - started) / 450 + 5);

  const pageFrom = (first: number) => Array.from({ length: 25 }, (_, i) => nameOf(first + i));
  await expect(names).toHaveText(pageFrom(0));
  await button(page, "Next").click();
  await expect(names).toHaveText(pageFrom(25));
  await page.reload();
  await expect(names).toHaveText(pageFrom(25));
  await button(page, "Previous").click();
  await expect(names).toHaveText(pageFrom(0));
  await page.goBack();
  await expect(names).toHaveText(pageFrom(25));

  await page.getByLabel("Search").pressSequentially("MODEL-077");
  await expect(names).toHaveCount(10);
  await page.getByLabel("Status").selectOption("READY");
  await expect(page.getByText("No deployment matches")).toBeVisible();
  await expect(page).toHaveURL(`${server.url}/deployments?sort=name&q=MODEL-077&status=READY`);
  await page.reload();
  await expect(page.getByLabel("Search")).toHaveValue("MODEL-077");
  await server.graphql(`mutation { scaleDeployment(input: {id: "model-0777", replicas: 1}) { changed } }`);
  await expect(page.getByRole("row").last()).toContainText(/model-0777.*READY1 \/ 1/);

  await page.goto(`${server.url}/?after=nonsense`);
  await expect(page.getByRole("alert")).toContainText("cursor");
  await button(page, "First").click();
  await expect(names).toHaveCount(25);

  const [operations, scripts] = [[] as string[], [] as Promise<number>[]];
  page.on("request", (request) => {
    if (request.method() === "POST") operations.push(request.postDataJSON().operationName);
  });
  await page.route("**/assets/*", (route) => route.continue()); // which turns the cache off
  page.on("response", (response) => {
    if (response.url().endsWith(".js")) scripts.push(response.headerValue("content-length").then(Number));
  });
  await page.goto(server.url);
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText(
    `${fleet.toLocaleString("en")} deployments`,
  );
  await expect(page.getByRole("region", { name: "Devices" })).toBeVisible();
  expect(new Set(operations.filter((name) => name !== "Deployments"))).toEqual(
    new Set(["Viewer", "Home", "Holdings", "UsageReport"]),
  );
  const bytes = (await Promise.all(scripts)).reduce((sum, size) => sum + size);
  test
    .info()
    .annotations.push({ type: "Home", description: `${operations.length} requests, and ${bytes} bytes of script` });
  expect(bytes).toBeLessThan(300_000);
});

test("it recovers when the server restarts", async ({ page, server, open, tolerated }) => {
  tolerated.push(/net::ERR_(CONNECTION|EMPTY_RESPONSE)/, /WebSocket connection to/);
  const banner = page.getByText("Reconnecting");
  const id = await server.create("demo");
  await open(`/deployments/${id}/replicas`);
  await expect(status(page)).toHaveText("READY");
  await button(page, "Logs").click();
  const lines = page.getByRole("log").getByText("127.0.0.1");
  await expect(lines).toHaveCount(1);

  await test.step("after a crash, on a deployment's page", async () => {
    await server.stop("SIGKILL");
    await expect(banner).toBeVisible();
    await expect(page.getByRole("table"), "what was last seen stays").toContainText("Healthy");
    await server.start();
    await server.graphql(
      `mutation { updateDeployment(input: {id: "demo", name: "renamed", replicaCount: 2}) { changed } }`,
    );
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("renamed");
    await expect(page.getByText("Healthy", { exact: true })).toHaveCount(2);
    await expect(banner).toBeHidden();
    await expect(page.getByText("Live", { exact: true })).toBeVisible();
    await expect(lines, "no line is repeated").toHaveCount(1);
  });

  await test.step("after a shutdown, on a tab that was opened meanwhile", async () => {
    await server.stop("SIGTERM");
    await expect(banner).toBeVisible();
    await openTab(page, "Events");
    await server.start();
    await expect(page.getByRole("table")).toContainText("Created");
    await server.graphql(`mutation { stopDeployment(input: {id: "renamed"}) { changed } }`);
    await expect(status(page)).toHaveText("STOPPED");
  });

  await test.step("on the list", async () => {
    await page.getByRole("link", { name: "← Deployments" }).click();
    await expect(page.locator("a.name")).toHaveText(["renamed"]);
    await server.stop("SIGKILL");
    await expect(banner).toBeVisible();
    await server.start();
    await server.create("later");
    await expect(page.locator("a.name")).toHaveText(["later", "renamed"]);
    await expect(page.getByRole("alert")).toHaveCount(0);
  });
});
