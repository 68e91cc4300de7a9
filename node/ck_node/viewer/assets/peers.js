// The machines that this one syncs with, asked again every few seconds.

import { badge, empty, figures, fill, h, section } from "./dom.js";
import { call } from "./session.js";
import { ago, compact, number } from "./words.js";

export const title = "Peers";
export const everyMs = 3000;

export function mount(element) {
  let shown = {};
  async function produce() {
    const answers = await Promise.all([call("status"), call("peers")]);
    const drawn = h("div", draw(...answers));
    if (drawn.textContent !== shown.textContent) shown = drawn; // else a selection in it would be lost
    return shown;
  }
  return () => element.hasAttribute("aria-busy") || fill(element, produce);
}

function draw(status, { peers, listening, problems }) {
  const online = peers.filter(({ state }) => state === "online");
  const alone = empty("No peers yet", "Pair another machine with ", h("code", "ck-node invite"), ".");
  return [
    figures([
      ["This node", h("bdi", status.name)],
      ["Online", `${online.length} of ${peers.length}`],
      ["In sync", number(peers.filter(({ in_sync }) => in_sync).length)],
      ["Listening on", listening ?? "nothing"],
    ]),
    problems.map((problem) => h("p.error", problem)),
    peers.length ? section("Peers", h("ol.rows", peers.map(row))) : alone,
  ];
}

function row(peer) {
  const online = peer.state === "online";
  const facts = [
    h("code", peer.id.slice(0, 12)),
    peer.address && h("code", peer.address),
    peer.found_by && `found by ${peer.found_by}`,
    peer.last_sync ? `last in sync ${ago(peer.last_sync)}` : "never in sync",
    peer.round_trip_ms !== null && `${Math.max(1, Math.round(peer.round_trip_ms))} ms`,
    online && `${compact(peer.sent_bytes)} bytes sent, ${compact(peer.received_bytes)} received`,
  ];
  return h(
    "li.peer",
    h(
      "p.actions",
      h("b", h("bdi", peer.name)),
      h("bdi", peer.person),
      badge(peer.state, online ? "good" : "warn"),
      online && (peer.in_sync ? badge("in sync", "good") : badge("syncing", "warn")),
      peer.own_device && badge("my device"),
      peer.teams.map((team) => badge(team)),
    ),
    h("p.byline", facts.map((fact) => fact && h("span", fact))),
    peer.problem && h("p.problem", `${peer.problem.cause}; ${peer.problem.advice}`),
  );
}
