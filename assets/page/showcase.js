// A guest's comment is sent whenever they pause, and not only when they leave its box.
const COMMENT_PAUSE_MS = 700;
const commentTimers = new WeakMap();

addEventListener("input", ({ target }) => {
  if (!target.matches?.(".rating textarea")) return;
  clearTimeout(commentTimers.get(target));
  const send = () => target.dispatchEvent(new Event("change", { bubbles: true }));
  commentTimers.set(target, setTimeout(send, COMMENT_PAUSE_MS));
});

// A new job would stop the one that is running, and with it an earlier Redo.
addEventListener("click", (event) => {
  if (event.target.matches?.("#showcase:has(#showcase-stop:enabled) .redo")) event.stopPropagation();
}, true);

// This puts the focus on the control before it, once, so that a question is seen and can be answered by key.
customElements.define("onset-focus", class extends HTMLElement {
  static observedAttributes = ["once"];
  attributeChangedCallback(_, before, once) {
    if (before !== once) setTimeout(() => this.previousElementSibling?.focus());
  }
});
