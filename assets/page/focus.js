// Keeps the keyboard's place when the control that had the focus is disabled, hidden or drawn again.
let place = null; // the control that the keyboard was last on, with what lay around it
let standIn = null; // the part of the page that holds the focus meanwhile

const canTakeFocus = (element) => element.isConnected && !element.disabled && element.checkVisibility();

addEventListener("focusin", ({ target }) => {
  if (target === standIn) return;
  const around = [];
  for (let part = target.parentElement; part; part = part.parentElement) around.push(part);
  place = target.matches?.(":focus-visible") ? { control: target, around } : null;
});
addEventListener("pointerdown", () => (place = null), true);

// Gradio patches a panel by position, so a control may come back as another element with the same data.
function successor({ control, around }) {
  if (canTakeFocus(control)) return control;
  if (!control.dataset.action) return null;
  const data = (element) => JSON.stringify(Object.entries(element.dataset).sort());
  const panel = around.find((part) => part.matches(".html-container"));
  return [...(panel?.querySelectorAll("[data-action]") ?? [])].find((other) => data(other) === data(control) && canTakeFocus(other));
}

function keepFocus() {
  const active = document.activeElement;
  if (!place || (active !== document.body && active !== standIn && canTakeFocus(active))) return;
  const control = successor(place);
  if (control) return control.focus({ preventScroll: true });
  const nearest = place.around.find((part) => canTakeFocus(part) && part.offsetHeight);
  // An action may have opened another tab.
  if (nearest.matches(".tabs")) return nearest.querySelector('[role="tab"][aria-selected="true"]')?.focus();
  if (nearest === active) return;
  standIn = nearest;
  if (!nearest.hasAttribute("tabindex")) {
    nearest.tabIndex = -1;
    nearest.addEventListener("blur", () => nearest.removeAttribute("tabindex"), { once: true });
  }
  nearest.focus({ preventScroll: true });
}

let isFocusCheckDue = false;
new MutationObserver(() => {
  if (!place || isFocusCheckDue) return;
  isFocusCheckDue = true;
  requestAnimationFrame(() => {
    isFocusCheckDue = false;
    keepFocus();
  });
}).observe(document.documentElement, { subtree: true, childList: true, attributeFilter: ["disabled", "hidden", "class", "style"] });

// The arrow keys move along a row of tabs, as its role promises.
addEventListener("keydown", (event) => {
  if (!event.target.matches?.('[role="tab"]') || event.altKey || event.metaKey) return;
  const tabs = [...event.target.parentElement.querySelectorAll('[role="tab"]')];
  const at = tabs.indexOf(event.target);
  const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  tabs.at(next).focus();
});

// They move among radio buttons too, which the browser does not group, since Gradio names each apart.
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step || !event.target.matches?.('.block > .wrap > label > [type="radio"]') || event.altKey || event.metaKey) return;
  const radios = [...event.target.closest(".wrap").querySelectorAll('[type="radio"]')];
  const next = radios.at((radios.indexOf(event.target) + step) % radios.length);
  event.preventDefault();
  next.focus();
  next.click();
});
