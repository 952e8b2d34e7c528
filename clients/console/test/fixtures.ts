import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Server } from "./server";

export { expect };

interface Fixtures {
  server: Server;
  /** Opens a path by a sign-in link, as the admin unless a key is given. */
  open: (path: string, key?: string) => Promise<void>;
  /** The browser's complaints that a test brings about on purpose. Any other fails it, as does any outside request. */
  tolerated: RegExp[];
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  server: async ({}, provide, info) => {
    const server = new Server();
    await server.start();
    await provide(server);
    await server.remove();
    if (info.status !== info.expectedStatus) await info.attach("server", { body: server.log.slice(-4000) });
    expect(server.log).not.toMatch(/DATA RACE|panic/);
  },

  open: ({ page, server }, provide) =>
    provide(async (path, key = server.key) => {
      await page.goto(`${server.url}${path}#key=${key}`);
    }),

  tolerated: [
    async ({ page, context, server }, provide) => {
      const [tolerated, complaints]: [RegExp[], string[]] = [[], []];
      const checkHost = (url: string) => {
        if (/^(http|ws)/.test(url) && new URL(url).hostname !== new URL(server.url).hostname)
          complaints.push(`request to ${url}`);
      };
      context.on("request", (request) => checkHost(request.url()));
      page.on("websocket", (socket) => checkHost(socket.url()));
      context.on("weberror", (error) => complaints.push(String(error.error().stack)));
      context.on("console", (message) => {
        if (["error", "warning"].includes(message.type())) complaints.push(message.text());
      });
      await provide(tolerated);
      expect(complaints.filter((text) => !tolerated.some((pattern) => pattern.test(text)))).toEqual([]);
    },
    { auto: true },
  ],
});

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });

export const status = (page: Page): Locator => page.getByRole("status", { name: "Status" });

export const openTab = (page: Page, name: string): Promise<void> =>
  page.getByRole("navigation", { name: "Deployment" }).getByRole("link", { name }).click();

/** Fills the open dialog's fields by their labels, presses its last button, and waits for it to close. */
export async function confirm(page: Page, fields: Record<string, string> = {}): Promise<void> {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value);
  await dialog.getByRole("button").last().click();
  await expect(dialog).toBeHidden();
}

export const openSection = (page: Page, name: string): Promise<void> =>
  page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();

export async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel("Message").fill(text);
  await page.keyboard.press("Enter");
}
