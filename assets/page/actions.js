// What the studio's own markup can do: send an action to Python, download, and play on arrival.
const isTyping = (target) =>
  target.matches?.("textarea, select, input:not([type=checkbox], [type=radio], [type=range])");

window.onsetAction = (event, trigger) => {
  const button = event.target.closest("button[data-action]");
  if (!button || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
  const fields = [...(button.closest("[data-fields]")?.querySelectorAll("input, select") ?? [])];
  const values = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  trigger("slow" in button.dataset ? button.dataset.slow || "submit" : "click", { ...button.dataset, ...values });
};

window.onsetChange = ({ target }, trigger) => {
  if (target.dataset.action) trigger("click", { ...target.dataset, value: target.value });
};

addEventListener("keydown", ({ key, target, isComposing }) => {
  if (key === "Enter" && !isComposing && target.matches?.("[data-fields] input")) {
    target.closest("[data-fields]").querySelector("[data-action]").click();
  }
});

const downloaded = new Set();
customElements.define("onset-download", class extends HTMLElement {
  static observedAttributes = ["once"];
  attributeChangedCallback(_, before, once) {
    queueMicrotask(() => { // once Gradio has patched the other attribute too
      if (downloaded.has(once)) return;
      downloaded.add(once);
      Object.assign(document.createElement("a"), { href: this.getAttribute("href"), download: "" }).click();
    });
  }
});

addEventListener("loadeddata", ({ target }) => {
  const hiddenMode = target.closest?.(".mode") && target !== shownPlayer(target.closest(".take-view"));
  if (target.matches?.("audio[data-wanted]") && !hiddenMode) target.play().catch(() => {});
}, true);

const SAMPLE_RATE = 24000;
let sharedContext = null;
const soundContext = () => (sharedContext ??= new AudioContext({ sampleRate: SAMPLE_RATE }));

// One sound at a time, across the whole page.
function silenceAllBut(sounding) {
  for (const player of [live, wordPlayer, ...document.querySelectorAll("audio, onset-switcher")]) {
    if (player !== sounding) player.pause();
  }
}
addEventListener("play", ({ target }) => silenceAllBut(target), true);
