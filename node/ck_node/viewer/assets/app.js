// The frame: the project picker, the views, the keys and the theme.
//
// A view's `mount(element)` builds its controls and returns the function that loads its data. That is called at once,
// and then with `true`, to keep the reader's place: after each action, every `everyMs` while the view can be seen, and
// whenever an agent or a peer changes a part of `revision` that the view `follows`.

import { dialog, empty, h, put, table } from "./dom.js";
import * as peers from "./peers.js";
import * as review from "./review.js";
import * as search from "./search.js";
import { GLOBAL, address, call, chosen, go, route, takeToken } from "./session.js";
import { showStory } from "./story.js";
import * as timeline from "./timeline.js";
import * as told from "./told.js";
import * as topics from "./topics.js";
import * as usage from "./usage.js";
import { undo } from "./verdicts.js";
import { compact } from "./words.js";

const VIEWS = { search, timeline, topics, review, told, peers, usage };
const WATCH_MS = 2000;
const THEMES = { auto: "light dark", light: "light", dark: "dark" };
const KEYS = [
  ["/", "Search"],
  ["1 to 7", "Go to a view"],
  ["j, k", "Next and previous thought"],
  ["Enter", "Open the thought"],
  ["p, c, a, f", "Pin, correct, archive or forget the open thought"],
  ["y, n", "In Review: approve, keep or uphold the row; keep it private. In Told, n is “not here”"],
  ["w, s", "In Review and Told: it is wrong; it is stale"],
  ["x, X", "In Review: select the row; select all. A key then acts on the selection"],
  ["u", "Undo the latest of these"],
  ["Esc", "Close it, or leave a field"],
  ["?", "These keys"],
];
const [main, nav, story, picker] = ["main", "nav", "#story", "#project"].map((one) => document.querySelector(one));
const waiting = h("span.count");

let projects = [];
let shown = { view: null, thought: null };
let load = () => {};
let timer;
let place = -1; // of the row that last had the focus, which outlives the row
let revision = {};
let countsAsked = 0; // a slow answer must not overwrite a newer one
let outdated = false; // the view still shows what an action has changed; a refresh by itself holds up no key

const viewName = () => (Object.hasOwn(VIEWS, route().view) ? route().view : "search");
const rowLinks = () => [...main.querySelectorAll("a[data-thought]")];
const viewState = () => address({ thought: "" });

async function start() {
  takeToken();
  try {
    projects = (await call("projects", {}, "")).projects;
  } catch {
    return put(main, empty("This page is locked", "Run ", h("code", "ck-node ui"), " and open the address it gives."));
  }
  projects.sort((a, b) => b.thoughts.current - a.thoughts.current);
  projects.push({ id: GLOBAL, name: "global", opted_in: true, audience: "me" });
  const named = (project) => (projects.some((p) => p !== project && p.name === project.name) ? project.id : project.name);
  put(picker, projects.map((project) => h("option", { value: project.id }, named(project))));
  shown = { view: null, thought: null };
  show();
}

function show() {
  const project = projects.find(({ id }) => id === route().project) ?? projects[0];
  if (project !== chosen.project) {
    chosen.project = project;
    picker.selectedIndex = projects.indexOf(project);
    shown.thought = null;
    countWaiting();
  }
  if (viewState() !== shown.view) showView();
  const { thought = "" } = route();
  if (thought !== shown.thought) {
    const closed = shown.thought;
    shown.thought = thought;
    story.hidden = !thought;
    if (thought) {
      story.focus();
      showStory(story, thought).then(() => story.scrollTo(0, 0));
    } else {
      put(story);
      if (closed) (atPlace() ?? main.querySelector("a[aria-current]") ?? main).focus({ preventScroll: true });
    }
    markOpen();
  }
}

function showView() {
  const name = viewName();
  const view = VIEWS[name];
  const inNav = nav.contains(document.activeElement);
  [shown.view, place] = [viewState(), -1];
  document.title = `${view.title} · ck-node`;
  const links = Object.entries(VIEWS).map(([other, { title }]) => {
    const href = address({ view: other, project: chosen.project.id }, {});
    return h("a", { href, "aria-current": other === name && "page" }, title, other === "review" && waiting);
  });
  put(nav, links);
  const element = h("div.view", { class: name });
  put(main, h("h1.unseen", view.title), element).scrollTo(0, 0);
  (inNav ? nav.querySelector("[aria-current]") : document.activeElement === picker ? picker : main).focus();
  load = view.mount(element);
  load();
  clearInterval(timer);
  if (view.everyMs) timer = setInterval(() => document.hidden || load(true), view.everyMs);
}

function markOpen() {
  for (const link of main.querySelectorAll("a[data-thought]")) {
    link.ariaCurrent = link.dataset.thought === shown.thought ? "true" : null;
  }
}

async function countWaiting() {
  const asked = ++countsAsked;
  const total = await review.waiting().catch(() => 0);
  if (asked === countsAsked) put(waiting, total > 0 && compact(total));
}

async function watch() {
  if (document.hidden || !projects.length) return;
  const before = revision;
  revision = await call("revision").catch(() => before);
  if (revision.memory !== before.memory) countWaiting();
  if (VIEWS[viewName()].follows?.some((part) => revision[part] !== before[part])) load(true);
}

function atPlace() {
  const links = rowLinks();
  return links[Math.min(place, links.length - 1)];
}

function step(by) {
  const links = rowLinks();
  const onRow = document.activeElement.closest("main .row") || atPlace()?.ariaCurrent;
  // Where the row has gone, as after archiving it, the next one has taken its place.
  const to = place < 0 || document.activeElement.matches("input[type=search]") ? 0 : onRow || by < 0 ? place + by : place;
  links[Math.max(0, Math.min(links.length - 1, to))]?.focus();
}

/** The control that a key stands for: the selection's, else the focused row's, else the open thought's. */
function controlFor(key) {
  const row = document.activeElement.closest("main .row") ?? (atPlace()?.ariaCurrent && atPlace().closest(".row"));
  const bulk = main.querySelector(".bulk");
  const selecting = bulk?.querySelector(".actions") && key !== "x";
  const scopes = [outdated && main.querySelector("[aria-busy]") ? [] : [bulk, !selecting && row], !selecting && !story.ariaBusy && story].flat();
  return scopes.map((scope) => scope && scope.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`)).find(Boolean);
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !projects.length || document.querySelector("dialog[open]")) return;
  const action = !event.repeat && controlFor(key);
  if (target.matches("input:not([type=checkbox], [type=range]), select, textarea")) {
    if (key === "Escape") main.focus();
    else if (key === "ArrowDown" && target.type === "search") step(1);
    else return;
  } else if (key === "/") {
    location.hash = viewName() === "search" ? viewState() : nav.firstChild.hash;
    show();
    main.querySelector("input").select();
  } else if (/^[1-7]$/.test(key)) nav.children[key - 1].click();
  else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "Escape") go({ thought: "" });
  else if (key === "?") showKeys();
  else if (key === "u" && !event.repeat) undo({});
  else if (action) action.click();
  else return;
  event.preventDefault();
}

function showKeys() {
  dialog("Keys", table(["Key", "Does"], KEYS.map(([key, does]) => [h("kbd", key), does])));
}

function setTheme(name) {
  localStorage.setItem("theme", name);
  document.documentElement.style.colorScheme = THEMES[name];
  const names = Object.keys(THEMES);
  put(document.getElementById("theme"), `Theme: ${name}`).onclick = () =>
    setTheme(names[(names.indexOf(name) + 1) % names.length]);
}

addEventListener("hashchange", () => (route().token ? start() : projects.length && show()));
addEventListener("amended", () => (shown.view = viewState()));
addEventListener("changed", () => {
  outdated = true;
  load(true);
  countWaiting();
  if (shown.thought && shown.thought === route().thought) showStory(story, shown.thought);
});
addEventListener("keydown", onKey);
main.addEventListener("filled", () => {
  outdated &&= Boolean(main.querySelector("[aria-busy]"));
  markOpen();
  if (document.activeElement === main) atPlace()?.focus({ preventScroll: true });
});
main.addEventListener("focusin", ({ target }) => {
  const link = target.closest(".row")?.querySelector("a[data-thought]");
  if (link || target !== main) place = rowLinks().indexOf(link);
});
setInterval(watch, WATCH_MS);
picker.onchange = () => (location.hash = address({ view: viewName(), project: projects[picker.selectedIndex].id }, {}));
document.getElementById("help").onclick = showKeys;
setTheme(localStorage.getItem("theme") ?? "auto");
start();
