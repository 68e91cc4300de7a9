// What one conversation was told unasked: each line, when and why, and each call that a rule stopped.

import { badge, empty, fill, h, listed, paged } from "./dom.js";
import { amend, call, route } from "./session.js";
import { byline, link } from "./thoughts.js";
import { verdictButton } from "./verdicts.js";
import { clock, count, moment } from "./words.js";

export const title = "Told";
export const follows = ["memory", "told"];

const PAGE = 20; // blocks
const MAX_CONVERSATIONS = 200; // as many as are logged
const FOCUS_CHARACTERS = 70;
const EVENTS = {
  SessionStart: "At the start",
  SubagentStart: "At the start",
  UserPromptSubmit: "With a prompt",
  PostToolUse: "After a call",
  PostToolUseFailure: "After a failed call",
};

export function mount(element) {
  const picker = h("select", { "aria-label": "Conversation" });
  const list = h("div");
  picker.onchange = () => {
    amend({ conversation: picker.value });
    load();
  };
  picker.hidden = true;
  element.append(picker, list);

  const load = (again) =>
    fill(list, async () => {
      const { conversations } = await call("told_list", { limit: MAX_CONVERSATIONS });
      picker.hidden = !conversations.length;
      if (!conversations.length) return empty("No agent has been told anything here yet", "Each line that a hook injects is listed here.");
      // One that starts meanwhile must not take the place of the one that is being read.
      const { id } = conversations.find((one) => one.id === (route().conversation ?? picker.value)) ?? conversations[0];
      if (document.activeElement !== picker) picker.replaceChildren(...conversations.map((one) => option(one, id)));
      const { blocks, dropped } = await call("told", { conversation: id });
      const page = async (from = 0) => [
        blocks.slice(from, from + PAGE).map((one, place) => block(one, id, from + place)),
        from + PAGE < blocks.length ? from + PAGE : null,
      ];
      const gap = dropped > 0 && h("p.hint", `${count(dropped, "block")} after the first are no longer logged.`);
      return [gap, await paged(page, null, again ? listed(list) : 0)];
    });
  return load;
}

function option({ id, agent, focus, started, lines, stops }, chosenId) {
  const facts = [moment(started), agent, focus.slice(0, FOCUS_CHARACTERS) || id.slice(0, 8), count(lines, "line"), stops && count(stops, "stop")];
  return h("option", { value: id, selected: id === chosenId }, facts.filter(Boolean).join(" · "));
}

function block({ at, event, subagent, call: attempted, stopped, overridden, sections }, conversation, place) {
  const heading = h(
    "div.occasion",
    h("time", { datetime: at, title: moment(at) }, clock(at)),
    h("b", stopped ? "Stopped" : (EVENTS[event] ?? "Before a call")),
    attempted && h("code", { dir: "auto" }, attempted),
    overridden && badge("the agent ran it again", "warn"),
    subagent && badge("subagent"),
  );
  const part = ({ why, occasion, here, thoughts, other_lines }) => [
    h("h2", h("bdi", why), other_lines > 0 && ` · ${count(other_lines, thoughts.length ? "more line" : "line")}`),
    thoughts.map((thought) => line(thought, `${place} ${thought.id}`, { conversation, occasion }, here)),
  ];
  return h("li", { class: stopped && "stopped" }, heading, sections.map(part));
}

function line(thought, key, where, here) {
  const ended = !thought.current || thought.archived;
  const buttons = [
    verdictButton("wrong", [thought]),
    verdictButton("stale", [thought]),
    thought.muted ? verdictButton("here", [thought], { where }) : verdictButton("not_here", [thought], { where, title: `Do not tell it ${here}` }),
  ];
  return h(
    "div.row",
    { class: ended && "ended" },
    link(thought, key),
    byline(thought, thought.muted && badge(`no longer told ${here}`)),
    !ended && h("div.actions", buttons),
  );
}
