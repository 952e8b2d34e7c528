import { once } from "node:events";
import { createServer, type RequestListener, request, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import Provider from "oidc-provider";
import { button, expect, openSection, status, test } from "./fixtures";

const started: Server[] = [];
test.afterEach(() => {
  for (const server of started.splice(0)) server.close().closeAllConnections();
});

async function listen(handler?: RequestListener): Promise<[Server, string]> {
  const server = createServer(handler).listen(0, "127.0.0.1");
  started.push(server);
  await once(server, "listening");
  return [server, `http://127.0.0.1:${(server.address() as AddressInfo).port}`];
}

/** Returns the URL of a proxy that serves the target under /ai, and nothing else. */
async function proxyTo(target: string): Promise<string> {
  const strip = (path = "") => (/^\/ai(\/|$)/.test(path) ? path.slice(3) || "/" : undefined);
  const [proxy, url] = await listen((incoming, outgoing) => {
    const path = strip(incoming.url);
    if (!path) return outgoing.writeHead(404).end();
    const forwarded = request(target + path, { method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(forwarded).on("error", () => outgoing.destroy());
  });
  proxy.on("upgrade", (incoming, socket) => {
    const upstream = connect(Number(new URL(target).port), "127.0.0.1");
    const headers = Object.entries(incoming.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${strip(incoming.url)} HTTP/1.1\r\n${headers.join("")}\r\n`);
    socket
      .on("error", () => upstream.destroy())
      .pipe(upstream.on("error", () => socket.destroy()))
      .pipe(socket);
  });
  return `${url}/ai`;
}

/** Returns the URL of an identity provider that takes whoever comes for ann. It demands PKCE. */
async function startProvider(redirectUri: string): Promise<string> {
  const [server, issuer] = await listen();
  const provider = new Provider(issuer, {
    clients: [{ client_id: "console", token_endpoint_auth_method: "none", redirect_uris: [redirectUri] }],
    claims: { email: ["email"], profile: ["groups"] },
    conformIdTokenClaims: false,
    clientBasedCORS: () => true,
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: "ann@example.com", groups: ["research"] }),
    }),
  });
  const answer = provider.callback();
  server.on("request", async (incoming, outgoing) => {
    if (!incoming.url?.startsWith("/interaction/")) return answer(incoming, outgoing);
    const grant = new provider.Grant({ accountId: "ann", clientId: "console" });
    grant.addOIDCScope("openid email profile");
    await provider.interactionFinished(incoming, outgoing, {
      login: { accountId: "ann" },
      consent: { grantId: await grant.save() },
    });
  });
  return issuer;
}

test("behind a proxy with a path, people sign in at their identity provider", async ({ page, server }) => {
  const url = await proxyTo(server.url);
  const issuer = await startProvider(`${url}/`);
  const grants = [{ value: "research", role: "MEMBER", projects: ["default"] }];
  await server.reconfigure({
    "public-url": url,
    oidc: { issuer, audience: "console", "client-id": "console", grants },
  });
  const id = await server.create("demo");

  await page.goto(`${url}/deployments/${id}/events`);
  await page.getByRole("button", { name: "Sign in with" }).click();
  await expect(page.getByRole("banner")).toContainText("ann@example.com · MEMBER");
  await expect(page).toHaveURL(`${url}/deployments/${id}/events`);
  await expect(status(page)).toHaveText("READY");
  await server.graphql(`mutation { stopDeployment(input: {id: "demo"}) { changed } }`);
  await expect(status(page), "the socket gets through").toHaveText("STOPPED");

  await page.goto(url);
  await openSection(page, "Models");
  await expect(page).toHaveURL(`${url}/models`);
  await openSection(page, "Playground");
  await page.getByRole("button", { name: "Choose operation to run" }).click();
  await page.getByRole("menuitemradio", { name: "DeploySimulator" }).click();
  await button(page, "Run operation").click();
  await expect(page.getByRole("region", { name: "Result Window" })).toContainText("FORBIDDEN");

  await page.goto(`${server.url}/deployments#key=${server.key}`);
  await expect(page.locator("a.name"), "it works without the proxy too").toHaveText(["demo"]);
});
