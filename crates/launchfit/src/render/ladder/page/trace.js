// The PTX and SASS of the line that is picked, which open directly below it.

/** @type {(line: Element) => string} */
const keyOf = (line) => `${line.matches(".before") ? "before" : "after"} ${line.dataset.place}`;

/**
 * What the step at `index` makes of `place`, which is a line such as `naive.rs:12`.
 * @type {(section: Element, index: number, place?: string) => HTMLElement}
 */
function codeOf(section, index, place) {
  const { name } = data.cases[section.id].steps[index];
  if (!place) return element("div", "", element("h4", "", name), element("p", "quiet", "It has no such line."));
  const made = element("div", "", element("h4", "", `${name}, ${place}`));
  for (const listing of partOf(section, index, "machine").querySelectorAll("details")) {
    const stretches = [...listing.querySelectorAll("[data-at]")].filter((stretch) => stretch.dataset.at === place);
    const code = stretches.map((stretch) => stretch.lastChild.textContent).join("");
    const { title } = listing.dataset;
    const count = code.split("\n").length - 1;
    made.append(element("p", "quiet", code ? `${grouped(count)} ${count === 1 ? "line" : "lines"} of ${title}` : `No ${title} comes from this line.`));
    if (code) made.append(Object.assign(element("pre", "", code), { tabIndex: 0 }));
  }
  return made;
}

/**
 * Shows, below the row of the line that the address names, the code that each side makes of that row.
 * @type {(section: Element) => void}
 */
function trace(section) {
  section.querySelector(".trace")?.remove();
  const lines = [...section.querySelectorAll(".diffs [data-place]")];
  const line = lines.find((one) => keyOf(one) === address().get(`${section.id}.line`));
  const row = !line ? [] : line.matches(".before") ? [line, line.nextElementSibling] : [line.previousElementSibling, line];
  for (const one of lines) {
    one.classList.toggle("picked", row.includes(one));
    one.querySelector("button")?.setAttribute("aria-expanded", String(row.includes(one)));
  }
  if (!line) return;
  const sides = picked(section).map((index, side) => codeOf(section, index, row[side].dataset.place));
  row[1].after(element("div", `trace pair of-${SIDES[row.indexOf(line)]}`, ...sides));
}

/**
 * Opens or shuts the code of `line`. The page moves only as far as it takes to show that code with the line.
 * @type {(section: Element, line: Element) => void}
 */
function toggleLine(section, line) {
  const { top } = line.getBoundingClientRect();
  remember(section, { [`${section.id}.line`]: line.matches(".picked") ? [] : [keyOf(line)] });
  trace(section);
  // The code of an earlier line may have closed above this one.
  scrollBy(0, line.getBoundingClientRect().top - top);
  section.querySelector(".trace")?.scrollIntoView({ block: "nearest" });
  line.scrollIntoView({ block: "nearest" });
}
