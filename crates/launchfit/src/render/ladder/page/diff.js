// Two files side by side, with live registers in the margin.

/**
 * @typedef {{file: number, used: boolean, live: Record<string, number>, found: number[], traced: number[]}} Shown
 * @typedef {[changed: number, oldLines: number, newLines: number]} Hunk
 */

const SIDES = ["before", "after"];
const NEAR_ROWS = 6;

/** @type {(shown: Shown) => number} */
const peak = (shown) => Math.max(0, ...Object.values(shown.live));

/** @type {(line: Element, shown: Shown, side: number, changed: number, scale: number, canBePicked: boolean) => Element} */
function lineWithMargin(line, shown, side, changed, scale, canBePicked) {
  const copy = line.cloneNode(true);
  const count = shown.live[line.dataset.line];
  const live = element("span", "live", String(count ?? ""));
  if (count !== undefined) {
    live.title = `${count} live registers`;
    live.style.setProperty("--share", `${(100 * count) / scale}%`);
  }
  live.classList.toggle("found", shown.found.includes(Number(line.dataset.line)));
  copy.classList.add(SIDES[side]);
  copy.style.setProperty("--hang", `${line.textContent.search(/\S|$/) + 2}ch`);
  const number = element(canBePicked ? "button" : "span", "number", line.dataset.line ?? "");
  if (canBePicked) number.ariaLabel = `Line ${line.dataset.line}, ${SIDES[side]}: show its PTX and SASS`;
  copy.prepend(number, live, element("span", "sign", changed ? "−+"[side] : ""));
  return copy;
}

/** @type {(code: Element, start: number, end: number) => Range} */
function textRange(code, start, end) {
  const range = new Range();
  const walker = document.createTreeWalker(code, NodeFilter.SHOW_TEXT);
  for (let offset = 0; walker.nextNode(); offset += walker.currentNode.length) {
    const { currentNode: node } = walker;
    if (start >= offset) range.setStart(node, Math.min(start - offset, node.length));
    if (end >= offset) range.setEnd(node, Math.min(end - offset, node.length));
  }
  return range;
}

/** Marks the words that differ within each pair of changed lines that are much alike. */
function markWords() {
  if (!CSS.highlights) return;
  const marks = SIDES.map(() => new Highlight());
  for (const before of document.querySelectorAll(".changed .before:not(.gap):has(+ :not(.gap))")) {
    const codes = [before, before.nextElementSibling].map((line) => line.querySelector("code"));
    const [old, now] = codes.map((code) => code.textContent.match(/\w+|\s+|./g) ?? []);
    const shorter = Math.min(old.length, now.length);
    let [head, tail] = [0, 0];
    while (head < shorter && old[head] === now[head]) head++;
    while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
    if (head + tail < Math.max(3, shorter / 2)) continue;
    [old, now].forEach((words, side) => {
      const offset = (/** @type {number} */ count) => words.slice(0, count).join("").length;
      marks[side].add(textRange(codes[side], offset(head), offset(words.length - tail)));
    });
  }
  SIDES.forEach((side, index) => CSS.highlights.set(side, marks[index]));
}

/** @type {(section: Element, pair: Shown[], hunks: Hunk[], scale: number) => HTMLElement} */
function diffOf(section, pair, hunks, scale) {
  const files = pair.map((shown) => section.querySelector(`[data-file="${shown.file}"]`));
  const names = files.map((file) => file.querySelector(".file-name").textContent);
  const remark = pair.every(({ used }) => used) ? " (the same in both)" : ` (only ${SIDES[pair.findIndex(({ used }) => used)]})`;
  const title = [...new Set(names)].join(" → ") + (pair[0].file === pair[1].file ? remark : "");
  const diff = element("details", "diff", element("summary", "", title));
  const lines = files.map((file) => [...file.querySelectorAll(".line")]);
  for (const [changed, ...lengths] of hunks) {
    let hunk;
    for (let row = 0; row < Math.max(...lengths); row++) {
      if (!changed || !hunk) hunk = diff.appendChild(element("div", changed ? "hunk changed" : "hunk"));
      const sources = lines.map((left, side) => (row < lengths[side] ? left.shift() : null));
      const hasCode = pair.map(({ traced }, side) => traced.includes(Number(sources[side]?.dataset.line)));
      pair.forEach((shown, side) => {
        // An unchanged row is one line, which a narrow screen shows once. So code on either side lets both be picked.
        const canBePicked = changed ? hasCode[side] : hasCode.includes(true);
        const line = sources[side] && lineWithMargin(sources[side], shown, side, changed, scale, canBePicked);
        if (line && line.dataset.line) line.dataset.place = `${names[side]}:${line.dataset.line}`;
        hunk.append(line || element("div", `line gap ${SIDES[side]}`));
      });
    }
  }
  return diff;
}

/**
 * Folds each long stretch of rows that are not near a count of live registers. The file's header stays in view.
 * @type {(diff: Element) => void}
 */
function foldIdleRows(diff) {
  const rows = [...diff.querySelectorAll(".hunk")];
  const counted = rows.map((row) => row.querySelector(".live[title]") !== null);
  if (!counted.includes(true)) return;
  const stretches = [[]];
  rows.forEach((row, index) => {
    const isNear = counted.slice(Math.max(0, index - NEAR_ROWS), index + NEAR_ROWS + 1).includes(true);
    if (isNear || row.querySelector("code").textContent.startsWith("//!")) stretches.push([]);
    else stretches.at(-1).push(row);
  });
  for (const stretch of stretches.filter(({ length }) => length > NEAR_ROWS)) {
    const folded = element("details", "skipped", element("summary", "", `${stretch.length} lines`));
    folded.dataset.panel = `lines ${stretch[0].firstElementChild.dataset.place}`;
    stretch[0].before(folded);
    folded.append(...stretch);
  }
}
