// What waits for a person: conflicts, and captures that are held back from a team.

import { badge, dialog, fill, h, paged, section } from "./dom.js";
import { acting, call, changed } from "./session.js";
import { byline, link, row } from "./thoughts.js";
import { count, number } from "./words.js";

export const title = "Review";

const PAGE = 25;

const ask = async () => Object.assign(...(await Promise.all([call("conflicts"), call("review")])));

export async function waiting() {
  const { conflicts, queue } = await ask();
  return conflicts.length + queue.length;
}

export function mount(element) {
  return () =>
    fill(element, async () => {
      const { conflicts, queue } = await ask();
      return [
        section(
          `Conflicts (${number(conflicts.length)})`,
          h("p.hint", "Both sides stay current until you keep one, which replaces the other."),
          await pages(conflicts, conflict, "No conflicts."),
        ),
        section(
          `Review queue (${number(queue.length)})`,
          h("p.hint", "With the ", h("code", "review"), " setting on, a capture reaches its team only once you approve it."),
          queue.length > 1 && h("div.actions", all(queue, true, "Approve all"), all(queue, false, "Keep all private")),
          await pages(queue, capture, "Nothing awaits review."),
        ),
      ];
    });
}

function pages(items, draw, nothing) {
  const page = async (from = 0) => [
    items.slice(from, from + PAGE).map(draw),
    from + PAGE < items.length ? from + PAGE : null,
  ];
  return paged(page, h("p.card.hint", nothing));
}

function conflict(sides) {
  const side = (thought) => {
    const onclick = acting("keep", { thought: thought.id }, "Kept. The other side is replaced.");
    return h("div.row", link(thought), byline(thought), h("div.actions", h("button", { onclick }, "Keep this")));
  };
  return h("li.pair", sides.map(side));
}

const settled = (approve) => (approve ? "Sent to the team." : "Kept on your own devices.");

function capture(thought) {
  const button = (approve, text) => {
    const onclick = acting("review_settle", { approve, thoughts: [thought.id] }, settled(approve));
    return h("button", { onclick }, text);
  };
  return row(thought, h("div.actions", button(true, "Approve"), button(false, "Keep private"), badge(`for ${thought.team}`)));
}

/** Settles the captures that were listed, not one that arrived since. */
function all(queue, approve, text) {
  const act = async () => {
    await call("review_settle", { approve, thoughts: queue.map(({ id }) => id) });
    changed(settled(approve));
  };
  const fate = approve ? "will be sent to the team" : "will stay on your own devices";
  const onclick = () => dialog(`${text}?`, h("p", `${count(queue.length, "capture")} ${fate}.`), { confirm: text, act });
  return h("button", { onclick }, text);
}
