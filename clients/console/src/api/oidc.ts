// Signing in at an identity provider, by the code flow with PKCE.
import * as oauth from "oauth4webapi";
import { root, storeKey } from "./session";

interface Provider {
  issuer: string;
  clientId: string;
  scopes: string[];
  sendsIdToken: boolean;
}

const settings = document.querySelector<HTMLMetaElement>('meta[name="sign-in"]')?.content ?? "null";

/** Null unless the server has an oidc.client-id. */
export const provider: Provider | null = import.meta.env.DEV ? null : JSON.parse(settings);

const attemptItem = "infergate-sign-in";
const redirectUri = `${root}/`;

async function discover({ issuer, clientId }: Provider) {
  // Whether the provider has TLS is the choice of whoever configured the server.
  const options = { [oauth.allowInsecureRequests]: issuer.startsWith("http:") };
  const response = await oauth.discoveryRequest(new URL(issuer), options).catch(() => {
    throw new Error("the identity provider cannot be reached, or does not allow this page's origin");
  });
  return {
    server: await oauth.processDiscoveryResponse(new URL(issuer), response),
    client: { client_id: clientId },
    options,
  };
}

/** Leaves for the provider's page. */
export async function beginSignIn(provider: Provider): Promise<void> {
  const { server } = await discover(provider);
  const [verifier, state] = [oauth.generateRandomCodeVerifier(), oauth.generateRandomState()];
  sessionStorage.setItem(attemptItem, JSON.stringify({ verifier, state, page: location.href }));
  const url = new URL(server.authorization_endpoint ?? "");
  for (const [name, value] of Object.entries({
    client_id: provider.clientId,
    redirect_uri: redirectUri,
    response_type: "code",
    scope: [...new Set(["openid", ...provider.scopes])].join(" "),
    state,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
  })) {
    url.searchParams.set(name, value);
  }
  location.assign(url);
}

/** If the provider has sent the browser back, stores its token and returns to the page that was asked for. */
export async function finishSignIn(): Promise<void> {
  const [attempt, answer] = [sessionStorage.getItem(attemptItem), new URL(location.href)];
  if (!provider || !attempt || !answer.searchParams.has("state")) return;
  sessionStorage.removeItem(attemptItem);
  const { verifier, state, page } = JSON.parse(attempt);
  history.replaceState(null, "", page);
  const refusal = answer.searchParams.get("error_description") ?? answer.searchParams.get("error");
  if (refusal) throw new Error(`the identity provider refused: ${refusal}`);

  const { server, client, options } = await discover(provider);
  const code = oauth.validateAuthResponse(server, client, answer, state);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    code,
    redirectUri,
    verifier,
    options,
  );
  const tokens = await oauth.processAuthorizationCodeResponse(server, client, response, { requireIdToken: true });
  storeKey((provider.sendsIdToken && tokens.id_token) || tokens.access_token, false);
}
