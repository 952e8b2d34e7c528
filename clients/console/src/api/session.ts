// Where the server is, and the key for it. The console and the playground share both.

/** The URL of the console's top, with no slash at its end. A proxy may have given it a path. */
export const root: string = import.meta.env.DEV ? location.origin : import.meta.url.replace(/\/assets\/[^/]*$/, "");
export const rootPath: string = new URL(`${root}/`).pathname.slice(0, -1);
export const socketUrl = `${root.replace(/^http/, "ws")}/graphql`;

const keyItem = "infergate-key";
// A tab's key holds only while the browser has the same mark as the tab. Signing out removes the browser's, and so
// ends every tab's key, even in a tab that is closed now and restored later.
const markItem = "infergate-signed-in";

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
  if (sessionStorage.getItem(markItem) !== localStorage.getItem(markItem)) sessionStorage.clear();
  return sessionStorage.getItem(keyItem) ?? localStorage.getItem(keyItem);
}

/** Keeps a key for this tab, or until signing out if it is to be remembered. */
export function storeKey(key: string, remember: boolean): void {
  const mark = localStorage.getItem(markItem) ?? String(Date.now());
  for (const storage of [localStorage, sessionStorage]) storage.setItem(markItem, mark);
  (remember ? localStorage : sessionStorage).setItem(keyItem, key);
}

/** Forgets a key that the server has refused. Other tabs may have other keys. */
export function forgetKey(key: string): void {
  for (const storage of [localStorage, sessionStorage]) {
    if (storage.getItem(keyItem) === key) storage.removeItem(keyItem);
  }
}

/** Signs every tab out. Loading the page anew leaves no socket open, and nothing in memory. */
export function signOut(): void {
  sessionStorage.clear();
  // The playground of the first release kept its history under names that begin with graphiql.
  for (const item of Object.keys(localStorage)) {
    if (/^(infergate-|graphiql)/.test(item)) localStorage.removeItem(item);
  }
  location.assign(`${root}/`);
}

export function followSignOut(): void {
  addEventListener("storage", ({ key, newValue }) => {
    if (key === markItem && !newValue) signOut();
  });
}
