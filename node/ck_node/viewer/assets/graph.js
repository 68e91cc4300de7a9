// A thought's neighbours, placed by D3's force layout. Nodes are ordinary links, so the keyboard reaches them.

import { fitted, h, svg } from "./dom.js";
import { opener } from "./thoughts.js";
import { count, spoken } from "./words.js";

const CARD_PX = 168;
const GAP_PX = 22;
const LINE_PX = 16;
const TICKS = 200;
// What a node is to the one that it hangs from, when the edge points at it and when the edge starts from it.
const CAPTIONS = {
  because: ["because", "a reason for"],
  replaces: ["replaces", "replaced by"],
  contradicts: ["contradicts", "contradicts"],
  instead_of: ["instead of", "passed over for"],
  refines: ["refines", "refined by"],
  relates: ["relates to", "relates to"],
  previous: ["said before"],
  next: ["said after"],
  file: ["same file"],
  similar: ["similar"],
};

export function graph({ nodes, edges, more }) {
  const canvas = h("div.graph", { role: "group", "aria-label": "Neighbours" });
  const draw = (available) => {
    const byId = new Map(nodes.map((node) => [node.id, { ...node }]));
    const placed = [...byId.values()];
    const links = edges.map((edge) => ({ ...edge, source: byId.get(edge.source), target: byId.get(edge.target) }));
    const { width, height, lines } = layOut(placed, links, available);
    canvas.style.setProperty("--lines", lines);
    const arrow = svg(
      "marker",
      { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
      svg("path", { d: "M0 0 8 4 0 8z" }),
    );
    const drawing = svg("svg", { width, height, "aria-hidden": "true" }, arrow, links.map(line));
    return [drawing, placed.map((node) => card(node, links))];
  };
  return [
    fitted(canvas, draw),
    h("p.legend", h("span", h("i.solid"), "stated"), h("span", h("i.dashed"), "derived"), more > 0 && `${count(more, "more link")} not drawn`),
  ];
}

/** Gives each node its centre and size. The forces choose where a node belongs; it then takes the nearest free cell. */
function layOut(nodes, links, width) {
  const columns = width >= 5 * (CARD_PX + GAP_PX) ? 5 : 3;
  const rows = 2 * Math.ceil((nodes.length / columns - 1) / 2) + 1;
  const across = width / columns;
  const lines = across < CARD_PX ? 5 : 3;
  const size = { width: Math.min(CARD_PX, across - GAP_PX * (lines > 3 ? 0.7 : 1)), height: (lines + 1.6) * LINE_PX };
  const down = size.height + 1.4 * GAP_PX;

  // The simulation counts a cell as 100 by 100. Starting on a circle makes the outcome the same every time.
  nodes.forEach((node, index) => {
    const angle = (2 * Math.PI * index) / (nodes.length - 1 || 1) + Math.PI / 2;
    Object.assign(node, { x: 100 * node.depth * Math.cos(angle), y: 100 * node.depth * Math.sin(angle), fixed: !index });
  });
  const force = d3.layout.force().nodes(nodes).links(links).size([0, 0]).gravity(0).linkDistance(100).charge(-600).start();
  for (let tick = 0; tick < TICKS; tick++) force.tick();
  force.stop();

  const around = (cells) => d3.range(-(cells - 1) / 2, cells / 2);
  const free = around(rows + 2).flatMap((row) => around(columns).map((column) => ({ row, column })));
  for (const node of [...nodes].sort((a, b) => a.depth - b.depth)) {
    const from = links.flatMap(({ source, target }) => (source === node ? [target] : target === node ? [source] : []));
    const anchor = from.find((other) => other.cell)?.cell ?? { row: 0, column: 0 };
    // A cell that touches the anchor's comes first: an edge to any other may pass under a card.
    const cost = ({ row, column }) =>
      1000 * Math.max(Math.abs(row - anchor.row), Math.abs(column - anchor.column)) +
      Math.hypot(100 * column - node.x, 100 * row - node.y);
    node.cell = free.sort((a, b) => cost(a) - cost(b)).shift();
  }
  const [top, bottom] = d3.extent(nodes, ({ cell }) => cell.row);
  const middle = d3.mean(d3.extent(nodes, ({ cell }) => cell.column));
  for (const node of nodes) {
    const { row, column } = node.cell;
    Object.assign(node, size, { x: width / 2 + (column - middle) * across, y: (row - top + 0.5) * down });
  }
  return { width, height: (bottom - top + 1) * down, lines };
}

function line({ source, target, relation, derived }) {
  const [dx, dy] = [target.x - source.x, target.y - source.y];
  const inside = Math.min((source.width / 2 + 2) / Math.abs(dx), (source.height / 2 + 2) / Math.abs(dy)); // share under a card
  const ends = { x1: source.x + dx * inside, y1: source.y + dy * inside, x2: target.x - dx * inside, y2: target.y - dy * inside };
  return svg("line", { ...ends, "data-relation": relation, class: derived && "derived", "marker-end": !derived && "url(#arrow)" });
}

function card(node, links) {
  const edge = node.depth > 0 && links.find(({ source, target }) => node === source || node === target);
  const caption = edge ? (CAPTIONS[edge.relation]?.[Number(node === edge.source)] ?? spoken(edge.relation)) : "this thought";
  const style = {
    left: `${node.x - node.width / 2}px`,
    top: `${node.y - node.height / 2}px`,
    width: `${node.width}px`,
    height: `${node.height}px`,
  };
  const classes = ["node", !edge && "centre", !node.current && "ended", !node.kind && "unstated"].filter(Boolean);
  const why = edge && edge.words !== node.text ? edge.words : "";
  const attributes = { style, class: classes.join(" "), "data-relation": edge?.relation, title: `${node.text}\n${why}`.trim() };
  const content = [h("small", caption), h("span", { dir: "auto" }, node.text)];
  return edge && node.kind ? opener(node.id, attributes, content) : h("div", attributes, content);
}
