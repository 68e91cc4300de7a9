// Building the page. Strings only ever become text nodes, and the page's policy forbids parsing any as markup.

const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const NOTICE_MS = 8000;
const SLACK_ROWS = 2; // a list that has lost a row and its heading does not take another page for them

/** Control and direction characters, shown as escapes, so that text cannot pass for other text. */
export const harmless = (text) =>
  String(text).replace(CONTROLS, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

const given = (value) => value !== false && value !== null && value !== undefined;

/** Replaces an element's contents. Lists are flattened, and what is false, absent or empty is left out. */
export function put(element, ...children) {
  const kept = children.flat(Infinity).filter((child) => given(child) && child !== "");
  element.replaceChildren(...kept.map((child) => (child instanceof Node ? child : harmless(child))));
  return element;
}

function build(create, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (given(value)) element.setAttribute(name, value === true ? "" : harmless(value));
  }
  if (classes.length) element.classList.add(...classes);
  return put(element, parts);
}

/** `h("a.quiet", {href}, "text")`: a tag with its classes, its attributes if any, then its children. */
export const h = (selector, ...parts) => build((tag) => document.createElement(tag), selector, parts);
export const svg = (selector, ...parts) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, parts);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));
export const section = (title, ...children) => h("section", h("h2", title), children);
export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export function table(headings, rows) {
  const head = h("tr", headings.map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

export const figures = (pairs) => h("dl.figures", pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))));

const tickets = new WeakMap();
let press = null; // of a control: were that replaced before the button came up, the click would be lost

addEventListener("pointerdown", ({ target, button }) => {
  if (button || !target.closest("a, button, summary, [type=checkbox]")) return;
  const listening = new AbortController();
  const over = new Promise((resolve) => {
    for (const name of ["pointerup", "pointercancel", "contextmenu"]) {
      addEventListener(name, () => setTimeout(resolve), { signal: listening.signal });
    }
  });
  press = { target, over: over.then(() => listening.abort()) };
});

/** Fills an element with what `produce` resolves to, or its error. A slow answer never overwrites a newer one. */
export async function fill(element, produce) {
  const ticket = Symbol();
  tickets.set(element, ticket);
  element.setAttribute("aria-busy", "true");
  const content = await produce().catch((error) => h("p.error", { role: "alert" }, error.message));
  if (element.contains(press?.target ?? null)) await press.over;
  if (tickets.get(element) !== ticket) return;
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.removeAttribute("aria-busy");
  if (content !== element.firstChild) put(element, content);
  if (focused && !focused.isConnected) {
    const same = focused.dataset.key && element.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
    (same || element.closest("[tabindex]")).focus({ preventScroll: true });
  }
  element.dispatchEvent(new Event("filled", { bubbles: true }));
}

/** How many rows an element lists. Given to `paged`, it keeps a list that is loaded again as long as it was. */
export const listed = (element) => element.querySelector("ol.rows")?.children.length ?? 0;

/**
 * A list that grows on demand, from at least `least` rows. `page(cursor, missing)` resolves to its rows and the next
 * cursor, null at the end.
 */
export async function paged(page, nothing, least = 0) {
  const list = h("ol.rows");
  const more = h("button.more", { onclick: () => extend(true).catch((error) => notify(error.message)) }, "Show more");
  let cursor;
  let loading = false;
  async function extend(asked) {
    if (loading) return;
    loading = true;
    const [rows, next] = await page(cursor, least - list.children.length).finally(() => (loading = false));
    list.append(...rows);
    if (asked) rows.map((row) => row.querySelector("a")).find(Boolean)?.focus();
    cursor = next;
    more.hidden = next === null;
  }
  do await extend(false);
  while (cursor !== null && list.children.length < least - SLACK_ROWS);
  return list.children.length || cursor !== null ? [list, more] : nothing;
}

/** Calls `draw(width)` once the element has a width, and again whenever that changes. */
export function fitted(element, draw) {
  let drawn = 0;
  new ResizeObserver(() =>
    requestAnimationFrame(() => {
      const width = element.clientWidth;
      if (width && Math.abs(width - drawn) > 1) put(element, draw((drawn = width)));
    }),
  ).observe(element);
  return element;
}

let noticeTimer;

export function notify(text, undo) {
  const notice = put(document.getElementById("notice"), text, undo && h("button", { onclick: undo }, "Undo"));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => put(notice), NOTICE_MS);
}

/** The second half of a double click must not confirm the dialog that its first half opened. */
const single = (event) => event.detail > 1 && event.preventDefault();

/** A modal dialog. With `confirm` it stays open, showing the error, until `act` succeeds or the user cancels. */
export function dialog(title, body, { confirm, danger, act } = {}) {
  const problem = h("p.error", { role: "alert" });
  const cancel = h("button", { type: "button", onclick: () => box.close() }, confirm ? "Cancel" : "Close");
  const submit = confirm && h("button", { class: danger ? "danger" : "primary", onclick: single }, confirm);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    await act().then(
      () => box.close(),
      (error) => put(problem, error.message),
    );
    submit.disabled = false;
  }
  const form = h("form", { onsubmit }, h("h1", title), body, problem, h("div.actions", cancel, submit));
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  document.body.append(box);
  box.showModal();
}
