// A fold's title opens and closes it, and the page opens one whose contents have come to matter.
const foldName = (title) => `fold/${title.textContent}/${title.dataset.number}`;

function setFold(fold, isOpen) {
  desk.keep(foldName(fold.querySelector(".fold-title")), isOpen || undefined);
  drawFolds();
}

// Gradio draws a tab only once it is opened, and a hidden column anew each time it is shown.
function drawFolds() {
  for (const title of document.querySelectorAll(".fold-title")) {
    const isOpen = String(Boolean(desk.recall(foldName(title))));
    if (title.ariaExpanded !== isOpen) title.ariaExpanded = isOpen;
    title.closest(".fold").toggleAttribute("data-open", isOpen === "true");
  }
}
new MutationObserver(drawFolds).observe(document.body, { subtree: true, childList: true });

addEventListener("click", ({ target }) => {
  if (target.matches?.(".fold-title")) setFold(target.closest(".fold"), target.ariaExpanded !== "true");
  const details = target.closest?.(".more > summary")?.parentElement;
  if (details) details.isWanted = !details.open;
});

// Settings outlast a visit, so a fold says if it hides one that is not at its default.
const partsOf = (node) => [node, ...(node.children ?? []).flatMap(partsOf)];
const layoutParts = new Map(partsOf(window.gradio_config.layout).map((node) => [node.id, node]));

function isChangedSetting({ id }) {
  const { type, props, usual, value } = controls.get(id) ?? {};
  const isFilledIn = type === "dropdown" && !usual; // The studio picks its first value.
  return Boolean(props?.visible) && !isFilledIn && !isSame(value || null, usual || null);
}

setInterval(() => {
  for (const title of document.querySelectorAll(".fold-title")) {
    const remark = partsOf(layoutParts.get(Number(title.dataset.number))).some(isChangedSetting) ? "changed" : null;
    if (title.ariaDescription !== remark) title.ariaDescription = remark;
  }
}, 300);

// In-context cloning speaks from the transcript, which Whisper may have got wrong.
function unfoldTranscript(control) {
  const fold = control.closest(".controls")?.querySelector(".fold.transcript");
  if (fold) setFold(fold, true);
}
addEventListener("change", ({ target }) => target.matches?.('.cloning-mode [value="in-context"]') && unfoldTranscript(target));
addEventListener("click", ({ target }) => target.matches?.('.offer [data-action="take"]') && unfoldTranscript(target));

// Gradio closes a <details> when it draws its panel again.
new MutationObserver((changes) => {
  for (const { target } of changes) if (target.isWanted && !target.open) target.open = true;
}).observe(document.documentElement, { subtree: true, attributeFilter: ["open"] });
