// All that the reader has picked is in the address: `#rounding&rounding.before=naive&rounding.after=lower-cap&gpu=T4`.
// The key with no value is the case in view.

/** @type {() => URLSearchParams} */
const address = () => new URLSearchParams(location.hash.slice(1));

/** @type {() => string | undefined} */
const caseInView = () => [...address()].find(([, value]) => value === "")?.[0];

/**
 * The address with this case in view, and with these keys set or, if they have no values, removed.
 * @type {(name: string, changes?: Record<string, string[]>) => string}
 */
function addressWith(name, changes = {}) {
  const kept = [...address()].filter(([key, value]) => value !== "" && !Object.hasOwn(changes, key));
  const added = Object.entries(changes).flatMap(([key, values]) => values.map((value) => [key, value]));
  const rest = String(new URLSearchParams([...kept, ...added]));
  return `#${encodeURIComponent(name)}${rest && "&"}${rest}`;
}

/** Points each link within the page at an address that keeps the rest of the state. */
function updateLinks() {
  for (const link of document.querySelectorAll("a[data-case]")) {
    const { case: name, before, after } = link.dataset;
    const pair = { [`${name}.before`]: [before], [`${name}.after`]: [after], [`${name}.line`]: [] };
    link.href = addressWith(name, after === undefined ? {} : pair);
  }
}

/** @type {(section: Element, changes: Record<string, string[]>) => void} */
function remember(section, changes) {
  history.replaceState({ top: scrollY }, "", addressWith(section.id, changes));
  updateLinks();
}

/**
 * Opens and shuts a case's panels as the address says. The others stay as they are.
 * @type {(section: Element) => void}
 */
function restorePanels(section) {
  const [open, shut] = ["open", "shut"].map((key) => address().getAll(`${section.id}.${key}`));
  for (const panel of section.querySelectorAll(".compare [data-panel]")) {
    const name = panel.dataset.panel;
    panel.open = open.includes(name) || (panel.open && !shut.includes(name));
  }
}

/**
 * Opens or shuts a panel, with its twin on the other side.
 * @type {(section: Element, panel: HTMLDetailsElement) => void}
 */
function togglePanel(section, panel) {
  const name = panel.dataset.panel;
  const list = (/** @type {string} */ key, /** @type {boolean} */ isIn) => {
    const others = address().getAll(`${section.id}.${key}`).filter((other) => other !== name);
    return [`${section.id}.${key}`, isIn ? [...others, name] : others];
  };
  remember(section, Object.fromEntries([list("open", !panel.open), list("shut", panel.open)]));
  restorePanels(section);
}
