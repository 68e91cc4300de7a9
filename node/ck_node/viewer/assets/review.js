// The inbox: all that waits for a person, with what agents are told most often first.

import { badge, empty, fill, h, listed, paged, put } from "./dom.js";
import { call } from "./session.js";
import { byline, link } from "./thoughts.js";
import { beingApproved, verdictButton } from "./verdicts.js";
import { count, number } from "./words.js";

export const title = "Review";
export const follows = ["memory"];

const PAGE = 25;
const KINDS = {
  conflict: { label: () => badge("conflict", "bad"), counted: "in conflict", verdicts: ["keep"] },
  overridden: { label: () => badge("keeps being overridden", "warn"), counted: "overridden", verdicts: ["holds", "stale", "wrong"] },
  doubt: { label: () => badge("looks stale", "warn"), counted: "looking stale", verdicts: ["holds", "stale", "wrong"] },
  waiting: { label: () => null, counted: "waiting for the team", verdicts: ["approve", "reject", "wrong"] },
};
const IN_BULK = ["approve", "reject", "holds", "stale", "wrong"];

const keyOf = ({ kind, thoughts }) => [kind, ...thoughts.map(({ id }) => id)].join(" ");

export const waiting = async () => Math.max(0, (await call("inbox", { limit: 0 })).total - beingApproved().length);

export function mount(element) {
  const selected = new Set(); // keys; it may name items that have gone
  const [bar, list] = [h("div.bulk"), h("div")];
  let items = [];
  let counts = {};

  function drawBar() {
    const choosable = items.filter(({ kind }) => kind !== "conflict");
    const chosen = choosable.filter((item) => selected.has(keyOf(item)));
    const all = h("input", { type: "checkbox", "aria-keyshortcuts": "X", "data-key": "all", onchange: selectAll });
    Object.assign(all, { checked: chosen.length > 0, indeterminate: chosen.length > 0 && chosen.length < choosable.length });
    function selectAll() {
      selected.clear();
      if (chosen.length < choosable.length) for (const item of choosable) selected.add(keyOf(item));
      for (const box of list.querySelectorAll("input")) box.checked = selected.size > 0;
      drawBar();
    }
    const buttons = IN_BULK.map((name) => {
      const thoughts = chosen.filter(({ kind }) => KINDS[kind].verdicts.includes(name)).map((item) => item.thoughts[0]);
      return thoughts.length > 0 && verdictButton(name, thoughts, { label: ` (${number(thoughts.length)})` });
    });
    const summary = Object.entries(counts).map(([kind, total]) => total > 0 && `${number(total)} ${KINDS[kind].counted}`);
    const focused = bar.contains(document.activeElement);
    put(
      bar,
      choosable.length > 1 && h("label", all, chosen.length ? `${number(chosen.length)} selected` : "Select all shown"),
      chosen.length ? h("div.actions", buttons) : h("span.summary", summary.filter(Boolean).join(" · ")),
    ).hidden = !items.length;
    if (focused) all.focus();
  }

  function draw(item) {
    const { kind, note, reach, thoughts } = item;
    const key = keyOf(item);
    function onchange({ target }) {
      selected[target.checked ? "add" : "delete"](key);
      drawBar();
    }
    const box = { type: "checkbox", checked: selected.has(key), onchange, "aria-label": "Select", "aria-keyshortcuts": "x" };
    const side = (thought) =>
      h(
        "div.row",
        kind !== "conflict" && h("input", box),
        link(thought, `${key} ${thought.id}`),
        note && h("p.problem", { dir: "auto" }, note),
        byline({ ...thought, conflicts: [], stale: false }, KINDS[kind].label(), reach > 0 && h("b", `told in ${count(reach, "conversation")}`)),
        h("div.actions", KINDS[kind].verdicts.map((name) => verdictButton(name, [thought]))),
      );
    return h("li", { class: kind === "conflict" ? "pair" : "choosable" }, thoughts.map(side));
  }

  let loading = [];
  list.addEventListener("filled", () => {
    items = loading;
    drawBar();
  });
  element.append(bar, list);
  return (again) =>
    fill(list, async () => {
      const loaded = (loading = []);
      async function page(after = 0, missing) {
        const found = await call("inbox", { after, limit: Math.max(PAGE, missing) });
        const isNew = (item) => !loaded.some((other) => keyOf(other) === keyOf(item));
        const leaving = ({ kind, thoughts }) => kind === "waiting" && beingApproved().includes(thoughts[0].id);
        const fresh = found.items.filter((item) => isNew(item) && !leaving(item));
        loaded.push(...fresh);
        counts = { ...found.counts, waiting: found.counts.waiting - beingApproved().length };
        if (loaded === items) drawBar();
        return [fresh.map(draw), found.next];
      }
      const nothing = empty("Nothing awaits review", "Captures for the team, conflicts, what looks stale and overridden rules come here.");
      const rows = await paged(page, nothing, again ? listed(list) : 0);
      for (const key of selected) if (!loaded.some((item) => keyOf(item) === key)) selected.delete(key);
      return [rows, loaded.length > 0 && h("p.hint.keys", "j and k move, y is yes, n is no, w is wrong, s is stale, x selects and u undoes.")];
    });
}
