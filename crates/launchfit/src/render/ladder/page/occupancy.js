// Draws a step's occupancy against block size. The launch model has worked out every point already.
"use strict";

/** @typedef {{summary: string, maxWarps: number, warps: (?number)[]}} Curve */

const LARGEST_BLOCK = 1024;

/** @type {(value: number) => string} */
const grouped = (value) => value.toLocaleString("en-US");

/**
 * Text always goes in as text, never as markup.
 * @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement}
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @type {(parent: Element, tag: string, attributes: Record<string, string | number>, text?: string) => Element} */
function draw(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/** @type {(name: string, curve: ?Curve, ownBlock: number, blockStep: number) => HTMLElement} */
function occupancyFigure(name, curve, ownBlock, blockStep) {
  if (!curve) return element("figure", "", element("figcaption", "", element("b", "", name), " has no code for this GPU."));
  const { summary, maxWarps } = curve;
  const points = curve.warps.flatMap((warps, index) => (warps === null ? [] : { block: (index + 1) * blockStep, percent: (100 * warps) / maxWarps }));
  const own = points.find(({ block }) => block === Math.ceil(ownBlock / blockStep) * blockStep);
  const figure = element("figure", "", element("figcaption", "", element("b", "", name), " ", element("span", "predicted", summary)));

  // Places are percentages, so the chart fills any width and its text keeps its size.
  const x = (/** @type {number} */ block) => `${(100 * block) / LARGEST_BLOCK}%`;
  const y = (/** @type {number} */ percent) => `${100 - percent}%`;
  const svg = draw(figure, "svg", { role: "img", "aria-label": `Occupancy of ${name}: ${summary}` });
  for (const percent of [0, 25, 50, 75, 100]) {
    draw(svg, "line", { class: "grid", x1: 0, x2: "100%", y1: y(percent), y2: y(percent) });
    draw(svg, "text", { x: -8, y: y(percent), dy: 4, "text-anchor": "end" }, `${percent}%`);
  }
  for (let block = 0; block <= LARGEST_BLOCK; block += LARGEST_BLOCK / 4) {
    draw(svg, "text", { x: x(block), y: "100%", dy: 19, "text-anchor": "middle" }, grouped(block));
  }
  draw(svg, "text", { x: "50%", y: "100%", dy: 35, "text-anchor": "middle" }, "threads per block");
  const [smallest, largest] = [points[0]?.block ?? 0, points.at(-1)?.block ?? 0];
  if (smallest > blockStep) draw(svg, "rect", { class: "refused", x: x(0), width: x(smallest - blockStep), height: "100%" });
  if (largest < LARGEST_BLOCK) {
    draw(svg, "rect", { class: "refused", x: x(largest), width: x(LARGEST_BLOCK - largest), height: "100%" });
    draw(svg, "text", { class: "refused-label", x: "100%", dx: -6, y: 20, "text-anchor": "end" }, "refused");
  }
  points.slice(1).forEach((to, index) => {
    const from = points[index];
    draw(svg, "line", { class: "curve", x1: x(from.block), y1: y(from.percent), x2: x(to.block), y2: y(to.percent) });
  });
  for (const { block, percent } of points) {
    const point = draw(svg, "circle", { class: "point", cx: x(block), cy: y(percent), r: 2.5 });
    draw(point, "title", {}, `${grouped(block)} threads: ${Math.round(percent)}%`);
  }
  if (ownBlock) draw(svg, "circle", { class: "own", cx: x(Math.min(ownBlock, LARGEST_BLOCK)), cy: y(own?.percent ?? 0), r: 6 });
  return figure;
}
