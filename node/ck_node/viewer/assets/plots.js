// Stacked plots over time.

import { fitted, h, svg } from "./dom.js";
import { compact, day, number } from "./words.js";

const MARGIN = { top: 8, right: 8, bottom: 22, left: 44 };
const MAX_BAR_PX = 36;
const TICK_PX = 110;

/**
 * `rows` are `{at, ...values}`, oldest first, and each covers `days`. `series` are `{key, name, colour}`, bottom first.
 * With `area` the values are levels that hold at the end of each period, not amounts within it.
 */
export function plot({ label, rows, series, days = 1, height = 200, area = false, legend = true }) {
  const end = (row) => d3.time.day.offset(row.at, days);
  const level = (row, layers) => d3.sum(series.slice(0, layers), ({ key }) => row[key]);
  const top = Math.max(1, d3.max(rows, (row) => level(row, series.length)));
  const describe = (row) =>
    [days > 1 ? `${days} days from ${day(row.at)}` : day(row.at), ...series.map((s) => `${number(row[s.key])} ${s.name}`)];

  function draw(width) {
    const [right, bottom, ticks] = [width - MARGIN.right, height - MARGIN.bottom, height > 150 ? 4 : 2];
    const x = d3.time.scale().domain([rows[0].at, end(rows.at(-1))]).range([MARGIN.left, right]);
    const y = d3.scale.linear().domain([0, top]).nice(ticks).range([bottom, MARGIN.top]);
    const span = (row) => x(end(row)) - x(row.at);

    const grid = y.ticks(ticks).filter(Number.isInteger).map((value) => [
      svg("line.grid", { x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, compact(value)),
    ]);
    const format = d3.time.format(x.domain()[1] - x.domain()[0] > 400 * 864e5 ? "%b %Y" : "%-d %b");
    const dates = x.ticks(Math.max(2, width / TICK_PX))
      .filter((at) => +d3.time.day(at) === +at && x(at) < right - 24)
      .map((at) => svg("text", { x: x(at), y: height - 4, "text-anchor": "middle" }, format(at)));

    const band = ({ colour }, layer) => {
      const points = [[rows[0].at, {}], ...rows.map((row) => [end(row), row])];
      const shape = d3.svg.area()
        .x(([at]) => x(at))
        .y0(([, row]) => y(level(row, layer)))
        .y1(([, row]) => y(level(row, layer + 1)));
      return svg("path", { d: shape(points), style: { fill: colour } });
    };
    const bars = ({ key, colour }, layer) =>
      rows.filter((row) => row[key] > 0).map((row) => {
        const wide = Math.min(MAX_BAR_PX, span(row) * 0.8);
        const [low, high] = [y(level(row, layer)), y(level(row, layer + 1))];
        const box = { x: x(row.at) + (span(row) - wide) / 2, y: high, width: wide, height: low - high };
        return svg("rect", { ...box, style: { fill: colour } });
      });
    const probes = rows.map((row) => {
      const box = { x: x(row.at), y: MARGIN.top, width: span(row), height: bottom - MARGIN.top };
      return svg("rect.probe", box, svg("title", describe(row).join("\n")));
    });
    const summary = `${label}. Latest: ${describe(rows.at(-1)).join(", ")}`;
    return svg("svg", { width, height, role: "img", "aria-label": summary }, grid, dates, series.map(area ? band : bars), probes);
  }

  const keys = series.map(({ name, colour }) => h("span", h("i", { style: { background: colour } }), name));
  const canvas = h("div.canvas", { style: { height: `${height}px` } });
  return h("figure.plot", fitted(canvas, draw), legend && h("figcaption.legend", keys));
}
