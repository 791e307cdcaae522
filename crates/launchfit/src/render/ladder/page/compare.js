// Copies two steps of each case side by side, from the parts that the page lists when it has no script.
// A control only changes the address, and what is shown always follows from that.

/**
 * @typedef {{name: string, parent: ?number, module: number, block: number, files: Shown[], curves: Record<string, ?Curve>}} Step
 * @typedef {{steps: Step[], hunks: Record<string, Hunk[]>, contrasts: string[][]}} Case
 */

/** @type {{blockStep: number, cases: Record<string, Case>}} */
const data = JSON.parse(document.querySelector('script[type="application/json"]').textContent);
const sections = [...document.querySelectorAll("section.case")];

/**
 * The places of the two steps. By default they are the second and the one that it changes.
 * @type {(section: Element) => number[]}
 */
function picked(section) {
  const { steps } = data.cases[section.id];
  const [before, after] = SIDES.map((side) => steps.findIndex(({ name }) => name === address().get(`${section.id}.${side}`)));
  const shown = after < 0 ? Math.min(1, steps.length - 1) : after;
  return [before < 0 ? (steps[shown].parent ?? shown) : before, shown];
}

/** @type {(section: Element, index: number, part: string) => Element} */
function partOf(section, index, part) {
  const holder = part === "machine" ? data.cases[section.id].steps[index].module : index;
  return section.querySelectorAll(".parts .step")[holder].querySelector(`.${part}`);
}

/** @type {(section: Element) => void} */
function drawOccupancy(section) {
  const picker = section.querySelector(".gpu-picker");
  if (!picker) return;
  const options = [...picker.options];
  const option = options.find(({ text }) => text === address().get("gpu")) ?? options.find((one) => one.defaultSelected) ?? options[0];
  option.selected = true;
  const steps = picked(section).map((index) => data.cases[section.id].steps[index]);
  const figure = (/** @type {Step} */ step) => occupancyFigure(step.name, step.curves[option.value], step.block, data.blockStep);
  section.querySelector(".occupancy").replaceChildren(...steps.map(figure));
}

/** @type {(section: Element) => void} */
function compare(section) {
  const { steps, hunks, contrasts } = data.cases[section.id];
  const indices = picked(section);
  const [before, after] = indices.map((index) => steps[index]);
  section.querySelectorAll(".step-picker").forEach((picker, side) => (picker.selectedIndex = indices[side]));
  section.querySelector(".contrast").textContent = contrasts[indices[0]][indices[1]];
  for (const place of section.querySelectorAll("[data-part]")) {
    const copy = (/** @type {number} */ index) => {
      const made = partOf(section, index, place.dataset.part).cloneNode(true);
      for (const owner of made.querySelectorAll(".owner")) owner.textContent = `${steps[index].name} `;
      return made;
    };
    place.replaceChildren(...indices.map(copy));
  }

  const scale = Math.max(1, ...[...before.files, ...after.files].map(peak));
  const diffs = before.files.flatMap((shown, index) => {
    const pair = [shown, after.files[index]];
    if (!pair.some(({ used }) => used)) return [];
    const diff = diffOf(section, pair, hunks[pair.map(({ file }) => file).join()], scale);
    // A file that both steps share stays folded, unless the registers peak there and not in the kernel's own file.
    const holdsPeak = pair.some((one) => peak(one) === scale) && peak(before.files[0]) < scale && peak(after.files[0]) < scale;
    diff.open = index === 0 || pair[0].file !== pair[1].file || holdsPeak;
    diff.dataset.panel = `file ${index}`;
    if (index > 0 && pair[0].file === pair[1].file) foldIdleRows(diff);
    return [diff];
  });
  // What has changed comes first, which is the settings if the source is the same.
  const isSame = (/** @type {Element} */ diff) => Number(!diff.querySelector(".changed"));
  section.querySelector(".diffs").replaceChildren(...diffs.sort((a, b) => isSame(a) - isSame(b)));

  section.querySelectorAll(".ladder tbody tr").forEach((row, index) => {
    SIDES.forEach((name, side) => row.classList.toggle(name, indices[side] === index));
    row.querySelector("button").setAttribute("aria-pressed", String(indices[1] === index));
  });
  restorePanels(section);
  trace(section);
  drawOccupancy(section);
}

/** @type {(section: Element, indices: number[]) => void} */
function pickSteps(section, indices) {
  const { steps } = data.cases[section.id];
  const names = SIDES.map((side, at) => [`${section.id}.${side}`, [steps[indices[at]].name]]);
  remember(section, Object.fromEntries(names));
  compare(section);
  markWords();
}

/** Makes the whole page say what the address says, and takes the reader to their place in it. */
function follow() {
  sections.forEach(compare);
  markWords();
  updateLinks();
  goToPlace();
}

for (const section of sections) {
  const { steps } = data.cases[section.id];
  section.querySelector(".parts").hidden = true;
  section.querySelector(".compare").hidden = false;
  const pickers = [...section.querySelectorAll(".step-picker")];
  section.querySelector(".pickers").addEventListener("change", () => pickSteps(section, pickers.map((picker) => picker.selectedIndex)));
  section.querySelectorAll(".ladder button").forEach((button, index) => {
    button.addEventListener("click", () => pickSteps(section, [steps[index].parent ?? index, index]));
  });

  const gpus = section.querySelector(".gpu-picker");
  gpus?.append(document.querySelector("template").content.cloneNode(true));
  gpus?.addEventListener("change", () => {
    remember(section, { gpu: [gpus.selectedOptions[0].text] });
    sections.forEach(drawOccupancy);
  });

  section.querySelector(".compare").addEventListener("click", (event) => {
    const panel = event.target.closest("[data-panel] > summary")?.parentElement;
    const line = event.target.closest(".line[data-place]:has(button)");
    if (panel) {
      event.preventDefault();
      togglePanel(section, panel);
    } else if (line && (event.target.matches("button") || getSelection().isCollapsed)) {
      toggleLine(section, line);
    }
  });

  const table = section.querySelector(".scroll");
  new ResizeObserver(() => table.classList.toggle("overflows", table.scrollWidth > table.clientWidth)).observe(table);
}
for (const link of document.querySelectorAll("a[data-case]")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    leaveFor(link.hash);
    follow();
  });
}
addEventListener("hashchange", follow);
// This also lays the page out for the first time, as soon as it has loaded.
addEventListener("pageshow", follow);
