// Calls to the HTTP API, with the key that this tab holds.

import { refresh } from "./routes.js";

const KEY = "reidserve.key";
const ROLE = "reidserve.role";
const LIMITED = "reidserve.limited";
const ROLES = ["search", "write", "admin"];

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

/** Whether the key has a role. It only decides what is offered: the server checks each call. */
export const may = (role) => ROLES.indexOf(sessionStorage.getItem(ROLE)) >= ROLES.indexOf(role);

/** Whether the key reaches every gallery. */
export const unlimited = () => sessionStorage.getItem(LIMITED) !== "true";

export async function signIn(key) {
  const { role, galleries } = await call("GET", "keys/current", { key });
  sessionStorage.setItem(ROLE, role);
  sessionStorage.setItem(LIMITED, galleries !== null);
  sessionStorage.setItem(KEY, key);
  refresh();
}

export function signOut() {
  for (const item of [KEY, ROLE, LIMITED]) sessionStorage.removeItem(item);
  refresh();
}

/** A name as one step of a path. */
export function segment(name) {
  // A browser resolves these even when they are escaped, so the call would reach something else.
  if (!name || name === "." || name === "..") {
    throw new Error(`A browser cannot put the name “${name ?? ""}” in an address.`);
  }
  return encodeURIComponent(name);
}

/** The path of a gallery, or of something in it. */
export function galleryPath(gallery, ...steps) {
  if (gallery?.includes("/")) throw new Error("A gallery’s name cannot hold a slash.");
  return ["galleries", gallery, ...steps].map(segment).join("/");
}

/** Append the fields that have a value, and a list's values one by one. */
function encode(target, fields) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") target.append(name, value);
  }
  return target;
}

async function request(method, path, { query = {}, json, form, key } = {}) {
  // A page that was still loading at sign-out. Its refusal could end the next sign-in.
  if (key === undefined && !hasKey()) throw new Error("You have signed out.");
  // A header holds bytes, and the server compares them with the key's UTF-8.
  const bytes = new TextEncoder().encode(key ?? sessionStorage.getItem(KEY));
  const headers = { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
  if (json) headers["Content-Type"] = "application/json";
  const body = form ? encode(new FormData(), form) : JSON.stringify(json);
  const address = `v1/${path}?${encode(new URLSearchParams(), query)}`;
  const response = await fetch(address, { method, headers, body, cache: "no-store" }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (hasKey()) signOut();
    throw new Error("The server does not accept this key.");
  }
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}.`);
}

/** Takes a `query`, and a body as `json` or `form`. An error's message is the problem's detail. */
export async function call(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });

export const getBlob = async (path) => (await request("GET", path)).blob();

export async function getAll(path) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { cursor, limit: 1000 });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}
