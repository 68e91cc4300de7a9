// Topics as a treemap: a tile's area is its number of thoughts, and its colour their mean heat.

import { empty, fill, fitted, h, put, section } from "./dom.js";
import { amend, call, route } from "./session.js";
import { row } from "./thoughts.js";
import { count } from "./words.js";

export const title = "Topics";

const [COLDEST, HOTTEST] = [0.05, 2]; // heat halves with time, so the scale between them is logarithmic
const TILE_AREA_PX = 20000; // of the mean tile, at the least
const MIN_HEIGHT_PX = 260;

const warmth = d3.scale.log().domain([COLDEST, HOTTEST]).range([0, 100]).clamp(true);

export function mount(element) {
  return () => fill(element, async () => draw((await call("topics")).topics));
}

function draw(topics) {
  if (!topics.length) return empty("No topics yet", "Topics need a few current thoughts, and the encoder.");
  const members = h("div");
  let open = topics.find(({ name }) => name === route().topic) ?? topics[0];

  function list() {
    const rows = h("ol.rows", open.thoughts.map((thought) => row(thought)));
    put(members, section(["Most typical of ", h("bdi", open.name)], rows));
  }

  function tile({ topic, x, y, dx, dy }) {
    const place = { left: `${x}px`, top: `${y}px`, width: `${dx}px`, height: `${dy}px` };
    const facts = [count(topic.size, "thought"), `heat ${topic.heat.toFixed(2)}`];
    function onclick({ currentTarget }) {
      open = topic;
      amend({ topic: topic.name });
      for (const other of map.children) other.ariaPressed = String(other === currentTarget);
      list();
      members.scrollIntoView({ block: "nearest" });
    }
    const style = { ...place, "--warmth": `${warmth(Math.max(topic.heat, COLDEST))}%` };
    const attributes = { style, onclick, title: [topic.name, ...facts].join("\n"), "aria-pressed": String(topic === open) };
    return h("button.tile", attributes, h("b", topic.name), facts.map((fact) => h("span", fact)));
  }

  const map = fitted(h("div.treemap"), (width) => {
    const height = Math.max(MIN_HEIGHT_PX, Math.round((topics.length * TILE_AREA_PX) / width));
    map.style.height = `${height}px`;
    const layout = d3.layout.treemap().size([width, height]).ratio(1).value(({ topic }) => topic.size);
    const tiles = layout({ children: topics.map((topic) => ({ topic })) }).slice(1);
    // D3 puts the largest last, at the bottom right; turn that round.
    const turned = tiles.map((one) => ({ ...one, x: width - one.x - one.dx, y: height - one.y - one.dy }));
    return turned.sort((a, b) => b.value - a.value).map(tile);
  });
  list();
  const scale = h("p.legend", "Area is size; colour is heat, which use raises and time lowers.", h("span", "cold", h("i.heat"), "hot"));
  return [map, scale, members];
}
