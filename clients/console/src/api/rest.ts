import { authorization, root } from "./session";

/** Calls one of the gateway's OpenAI routes, and throws the message of a refusal. */
export async function rest(
  key: string,
  path: string,
  { json, headers, ...init }: RequestInit & { json?: unknown; headers?: Record<string, string> } = {},
): Promise<Response> {
  const response = await fetch(`${root}/v1/${path}`, {
    ...(json === undefined ? {} : { method: "POST", body: JSON.stringify(json) }),
    ...init,
    headers: {
      ...authorization(key),
      ...(json === undefined ? {} : { "Content-Type": "application/json" }),
      ...headers,
    },
  });
  if (response.ok) return response;
  const body: { error?: { message?: string } } = await response.json().catch(() => ({}));
  throw new Error(body.error?.message ?? `the server answered with the status ${response.status}`);
}
