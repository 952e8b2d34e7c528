import { button, expect, openSection, openTab, status, test } from "./fixtures";
import { simulator } from "./server";

test.use({ viewport: { width: 340, height: 640 }, colorScheme: "dark" });

test("every view of a failed deployment with a long name fits a phone", async ({ page, server, open }) => {
  const name = "W".repeat(200);
  await server.create(name, { initialRevision: simulator("--crash-at-start"), options: { maxRetries: 1 } });
  const fits = async (shows: string) => {
    await expect(page.getByRole("main")).toContainText(shows);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), shows).toBe(340);
  };

  await open("/deploy?engine=simulator");
  await page.getByLabel("Name", { exact: true }).fill(name);
  await fits("exists");
  await openSection(page, "Deployments");
  await fits("FAILED");
  await page.getByRole("link", { name }).click();
  await expect(status(page)).toHaveText("FAILED");
  const views = {
    Overview: "1 failed",
    Chat: "Ask",
    Revisions: "settings",
    Scaling: "Without a rule",
    Tokens: "no access token",
    Requests: "captures no requests",
    Settings: "Time to drain",
    Events: "Created",
    Replicas: "Logs",
  };
  for (const [tab, shows] of Object.entries(views)) {
    await openTab(page, tab);
    await fits(shows);
  }
  await expect(page.getByRole("table")).toContainText("exit code 3");
  await button(page, "Logs").click();
  await expect(page.getByRole("log")).toContainText("the simulator crashed");

  await page.getByLabel("Show those that have ended").check();
  await button(page, "Try again").click();
  await expect(button(page, "Logs")).toHaveCount(2);
});
