// Where the page is, and how it calls the daemon. The address's fragment holds all state, so Back and bookmarks work.

import { notify, put } from "./dom.js";

export const GLOBAL = "*";
const TOKEN = "token";
const DOUBLE_CLICK_MS = 500;
const UNREACHABLE = "The daemon does not answer; run `ck-node ui` again.";

/** The chosen project, as `projects` describes it. */
export const chosen = { project: null };

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** This page's address with some fields changed. An empty value drops its field. */
export function address(changes, base = route()) {
  return `#${new URLSearchParams(Object.entries({ ...base, ...changes }).filter(([, value]) => value))}`;
}

export function go(changes) {
  location.hash = address(changes);
}

/** Changes the address without a step in the history, as for each letter typed. */
export function amend(changes) {
  history.replaceState(null, "", address(changes));
  dispatchEvent(new Event("amended"));
}

/** Moves the token from the address to this origin's storage, so that a copied link does not hold it. */
export function takeToken() {
  const { token } = route();
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", address({ token: "" }));
  return true;
}

export async function call(operation, args = {}, project = chosen.project?.id, keepalive = false) {
  const response = await fetch(`/api/${operation}`, {
    method: "POST",
    keepalive,
    headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "Content-Type": "application/json" },
    body: JSON.stringify({ project, arguments: args }),
  }).catch(() => null);
  const result = response ? await response.json() : { error: UNREACHABLE };
  if (response?.ok) {
    document.getElementById("trouble").hidden = true;
    return result;
  }
  const message = result.error[0].toUpperCase() + result.error.slice(1);
  if (!response || response.status === 401) put(document.getElementById("trouble"), message).hidden = false;
  throw new Error(message);
}

/** Tells every part of the page that memory has changed. */
export function changed(message, undo) {
  notify(message, undo);
  dispatchEvent(new Event("changed"));
}

/**
 * A button's handler that does some work, or says why it failed. Its row may then give way to the next one, so the rest
 * of a double click is ignored, and no button takes a click until the page has been still for a moment.
 */
export const once = (work) => async (event) => {
  if (event.detail > 1 || working) return;
  working = true;
  hold(+1);
  await work().catch((error) => notify(error.message));
  working = false;
  setTimeout(hold, DOUBLE_CLICK_MS, -1);
};

export const acting = (operation, args, done) => once(() => call(operation, args).then(() => changed(done)));

let working = false;
let holds = 0;

function hold(by) {
  holds += by;
  document.body.classList.toggle("acting", holds > 0);
}
