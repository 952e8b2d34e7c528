// The API key, which the console and the playground share.

const item = "infergate-key";

export const socketUrl = `${location.origin.replace(/^http/, "ws")}/graphql`;

export function authorization(key: string): Record<string, string> {
  return { Authorization: `Bearer ${key}` };
}

/** Returns the stored key, or that of a sign-in link. Browsers send a link's fragment to no server. */
export function restoreKey(): string | null {
  const linked = new URLSearchParams(location.hash.slice(1)).get("key");
  if (linked) {
    storeKey(linked, false);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return sessionStorage.getItem(item) ?? localStorage.getItem(item);
}

/** Keeps a key for this tab, or until signing out if it is to be remembered. */
export function storeKey(key: string, remember: boolean): void {
  (remember ? localStorage : sessionStorage).setItem(item, key);
}

export function forgetKey(): void {
  sessionStorage.removeItem(item);
  localStorage.removeItem(item);
}
