// Topics as a treemap: a tile's area is its number of thoughts, and its colour their mean heat.

import { empty, fill, fitted, h, listed, paged, section } from "./dom.js";
import { amend, call, route } from "./session.js";
import { row } from "./thoughts.js";
import { ago, count } from "./words.js";

export const title = "Topics";

const [COLDEST, HOTTEST] = [0.05, 2]; // heat halves with time, so the scale between them is logarithmic
const TILE_AREA_PX = 22000; // of the mean tile, at the least
const MIN_HEIGHT_PX = 260;
const SMALLEST_TILE = 0.7; // of the mean, so that its name can be read
const [PAGE, MAX_PAGE] = [20, 200];

const warmth = d3.scale.log().domain([COLDEST, HOTTEST]).range([0, 100]).clamp(true);

export function mount(element) {
  return (again) => fill(element, async () => draw((await call("topics")).topics, again ? listed(element) : 0, element.clientWidth));
}

async function draw(topics, least, width) {
  if (!topics.length) return empty("No topics yet", "Topics need a few current thoughts, and the encoder.");
  const members = h("div");
  let open = topics.find(({ name }) => name === route().topic) ?? topics[0];

  async function list(least) {
    const { name, size } = open;
    async function page(after = 0, missing) {
      const { thoughts, next } = await call("topic", { name, after, limit: Math.min(Math.max(PAGE, missing), MAX_PAGE) });
      return [thoughts.map((thought) => row(thought)), next];
    }
    return section([h("bdi", name), ` · ${count(size, "thought")}, the most typical first`], await paged(page, null, least));
  }

  function tile({ topic, x, y, dx, dy }) {
    const place = { left: `${x}px`, top: `${y}px`, width: `${dx}px`, height: `${dy}px` };
    const facts = [count(topic.size, "thought"), `used ${ago(topic.used)}`];
    function onclick({ currentTarget }) {
      open = topic;
      amend({ topic: topic.name });
      for (const other of map.children) other.ariaPressed = String(other === currentTarget);
      fill(members, list).then(() => members.querySelector(".row")?.scrollIntoView({ block: "nearest" }));
    }
    const style = { ...place, "--warmth": `${warmth(Math.max(topic.heat, COLDEST))}%` };
    const attributes = { style, onclick, title: [topic.name, ...facts].join("\n"), "aria-pressed": String(topic === open) };
    return h("button.tile", attributes, h("b", topic.name.split(" ").map((word) => [h("span", word), " "])), facts.map((fact) => h("span", fact)));
  }

  const heightAt = (width) => Math.max(MIN_HEIGHT_PX, Math.round((topics.length * TILE_AREA_PX) / width));
  const smallest = SMALLEST_TILE * d3.mean(topics, ({ size }) => size);
  const map = fitted(h("div.treemap", { style: { height: `${heightAt(width + 4)}px` } }), (width) => {
    const height = heightAt(width);
    map.style.height = `${height}px`;
    const layout = d3.layout.treemap().size([width, height]).ratio(1).value(({ topic }) => Math.max(topic.size, smallest));
    // In the daemon's order, which stays while a few thoughts come and go.
    const tiles = layout.sort((a, b) => b.place - a.place)({ children: topics.map((topic, place) => ({ topic, place })) }).slice(1);
    return tiles.sort((a, b) => a.place - b.place).map(tile);
  });
  await fill(members, () => list(least));
  const scale = h("p.legend", "Area is size; colour is how much its thoughts were lately used or said.", h("span", "little", h("i.heat"), "much"));
  return [map, scale, members];
}
