// Where the reader is on the page. Each entry of the history keeps its own place, and the keyboard's focus goes along.
// A landmark is an element that only the script can focus: a heading, or the pickers above a comparison.

/** How long scrolling must rest before the place is kept. Browsers limit how often the history may be written. */
const REST_MS = 150;

const keepPlace = () => history.replaceState({ top: scrollY }, "");

/**
 * Starts an entry of the history that has no place yet. An address that is the current one takes over its entry.
 * @type {(hash: string) => void}
 */
function leaveFor(hash) {
  keepPlace();
  if (hash === location.hash) history.replaceState(null, "");
  else history.pushState(null, "", hash);
}

/** Goes to the case that the address names: to its comparison if anything is picked, and to its line if one is. */
function goToCase() {
  const name = caseInView();
  if (!name) return scrollTo(0, 0);
  const section = [...document.querySelectorAll("section.case")].find(({ id }) => id === name);
  const isPicked = [...address().keys()].some((key) => key.startsWith(`${name}.`));
  const target = (isPicked && section?.querySelector(".compare")) || section || document.querySelector(".overview");
  target.scrollIntoView();
  target.querySelector('[tabindex="-1"]').focus({ preventScroll: true });
  const number = [...target.querySelectorAll(".picked button")].find((button) => button.offsetParent);
  number?.scrollIntoView();
  number?.focus({ preventScroll: true });
}

/** Returns to the place that this entry of the history has kept, or else goes to its case. */
function goToPlace() {
  if (!history.state) return goToCase();
  scrollTo(0, history.state.top);
  const landmarks = [...document.querySelectorAll('[tabindex="-1"]')];
  const nearest = landmarks.findLast((landmark) => landmark.getBoundingClientRect().top < innerHeight / 2);
  if (scrollY > 0) nearest?.focus({ preventScroll: true });
}

// The browser would restore a position and the pickers' values from before the script had laid the page out.
history.scrollRestoration = "manual";
let restTimer;
addEventListener("scroll", () => {
  clearTimeout(restTimer);
  restTimer = setTimeout(keepPlace, REST_MS);
});
