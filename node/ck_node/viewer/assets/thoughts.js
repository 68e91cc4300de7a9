// How a thought looks in a list, and the filters that lists share.

import { badge, h } from "./dom.js";
import { address, amend, route } from "./session.js";
import { ago, moment, spoken, who } from "./words.js";

const KINDS = [
  "decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "task",
  "assumption", "danger_zone", "claim", "handoff", "skill", "document",
];
const ROW_CHARACTERS = 600;

export const time = (at) => h("time", { datetime: at, title: moment(at) }, ago(at));
export const kindLabel = (kind) => h("span.kind", { "data-kind": kind }, kind === "evidence" ? "dialogue" : spoken(kind));

/** A link that opens a thought beside the view, as that is when the link is followed. */
export function opener(id, attributes, ...children) {
  const aim = ({ currentTarget }) => (currentTarget.href = address({ thought: id }));
  const fixed = { href: address({ thought: id }), "data-thought": id, "data-key": id, onclick: aim };
  return h("a", { ...fixed, ...attributes }, children);
}

/** `key` tells it from other links to the thought, so that it keeps the focus when its list is loaded again. */
export const link = (thought, key = thought.id) =>
  opener(thought.id, { class: "text", dir: "auto", "data-key": key }, thought.text.slice(0, ROW_CHARACTERS));

export function byline(thought, ...more) {
  return h(
    "p.byline",
    kindLabel(thought.kind),
    h("bdi", who(thought)),
    time(thought.at),
    thought.settled_by && h("bdi", `settled by ${thought.settled_by}`),
    thought.awaited_by && badge(`waits for ${thought.awaited_by}`, "good"),
    thought.pinned && badge("pinned", "good"),
    thought.conflicts?.length > 0 && badge("conflict", "bad"),
    thought.stale && badge("possibly stale", "warn"),
    thought.labels?.map((label) => badge(label)),
    thought.current === false && badge("no longer current"),
    thought.since_ended && badge("no longer stands", "warn"),
    ["archived", "cold", "global"].map((mark) => thought[mark] && badge(mark)),
    more,
  );
}

export function row(thought, ...extras) {
  const ended = thought.current === false || thought.archived;
  return h("li.row", { class: ended && "ended" }, link(thought), byline(thought), extras);
}

/** The address's filters, as the arguments of `recall` and `timeline`. */
export function filters() {
  const { kind, past, as_of = "" } = route();
  return { kinds: kind ? [kind] : [], past: Boolean(past), as_of };
}

export function filterBar(reload, withDialogue = false) {
  const { kind, past, as_of, dialogue } = route();
  const setting = (name, read) => ({ target }) => {
    amend({ [name]: read(target) });
    reload();
  };
  const value = (field) => field.value;
  const kinds = KINDS.map((one) => h("option", { value: one, selected: one === kind }, spoken(one)));
  const box = (name, checked) => h("input", { type: "checkbox", checked: Boolean(checked), onchange: setting(name, (one) => one.checked && "yes") });
  return h(
    "div.filters",
    h("select", { "aria-label": "Kind", onchange: setting("kind", value) }, h("option", { value: "" }, "All kinds"), kinds),
    h("label", "As of", h("input", { type: "date", value: as_of, max: "9999-12-31", onchange: setting("as_of", value) })),
    h("label", box("past", past), "Replaced and archived too"),
    withDialogue && h("label", box("dialogue", dialogue), "Dialogue too"),
  );
}
