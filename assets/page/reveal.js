// Brings a result into view when it arrives. On a phone it lies under the form that asked for it.
const ASKS_FOR_A_RESULT = `.controls > .work-area .primary, #blind-work .primary, #stored-takes button, #more .work-area button:first-child,
  :is(#takes, #sweeps, .readings) :is([data-action="open"], [data-action="play"], [data-action="edit"])`;
const RESULT = ".summary, .candidate, .trial, .reading .card, .sweep";
let awaited = null; // the observer of the outcome that was last asked for

function stopAwaiting() {
  awaited?.disconnect();
  awaited = null;
}

function reveal(outcome) {
  const { top } = outcome.getBoundingClientRect();
  if (top >= 0 && top < innerHeight / 3) return;
  const behavior = matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth";
  const isBeside = outcome.offsetTop === outcome.previousElementSibling.offsetTop;
  if (isBeside) scrollTo({ top: 0, behavior });
  else outcome.scrollIntoView({ behavior });
  outcome.parentElement.toggleAttribute("data-scrolled-past", !isBeside);
}

function awaitResult(control) {
  stopAwaiting();
  const outcome = control.closest(".row:has(> .outcome)")?.querySelector(".outcome");
  if (!outcome) return;
  outcome.parentElement.removeAttribute("data-scrolled-past");
  const isResult = ({ target, addedNodes }) =>
    (target.closest ? target : target.parentElement)?.closest(RESULT) ||
    [...addedNodes].some((node) => node.matches?.(RESULT) || node.querySelector?.(RESULT));
  awaited = new MutationObserver((changes) => {
    if (!changes.some(isResult)) return;
    stopAwaiting();
    // The page cannot scroll to a card that has not yet grown to its height.
    const growing = new ResizeObserver(() => reveal(outcome));
    growing.observe(outcome.parentElement);
    awaited = growing;
    setTimeout(() => awaited === growing && stopAwaiting(), 3000);
  });
  awaited.observe(outcome, { subtree: true, childList: true, characterData: true, attributeFilter: ["class", "data-set"] });
}

addEventListener("click", ({ target }) => target.closest?.(ASKS_FOR_A_RESULT) && awaitResult(target));
for (const type of ["change", "drop"]) {
  addEventListener(type, ({ target }) => target.closest?.("#inspected-files") && awaitResult(target), true);
}
// Someone who has gone on to something else is left where they are.
for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) addEventListener(type, stopAwaiting, { capture: true, passive: true });
