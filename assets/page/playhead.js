// Ties a take view's three players to its figure and to its mode toggle.
const playerOf = (view, mode) => view.querySelector(`.mode[data-mode="${mode}"] audio`);
const shownPlayer = (view) => playerOf(view, view.querySelector(".mode-toggle input:checked")?.value);

followFigures(".take-view", (view, axis) => {
  const sounding = wordPlayer.secondsIn(view) ?? (view.id === "take" ? live.seconds : undefined);
  drawPlayhead(axis, sounding ?? shownPlayer(view)?.currentTime);
});
followFigures("#growing", (_, axis) => drawPlayhead(axis, live.seconds));

onFigureClick(".take-view", (view, seconds) => {
  if (shownPlayer(view)) shownPlayer(view).currentTime = seconds;
});

addEventListener("play", ({ target }) => {
  const mode = target.closest?.(".take-view .mode")?.dataset.mode;
  const toggle = mode && target.closest(".take-view").querySelector(`.mode-toggle input[value="${mode}"]`);
  if (toggle && !toggle.checked) toggle.click();
}, true);

// Switching mode in mid-sentence carries on from the same moment.
addEventListener("change", ({ target }) => {
  const view = target.closest?.(".mode-toggle")?.closest(".take-view");
  if (!view) return;
  const playing = [...view.querySelectorAll(".mode audio")].find((player) => !player.paused);
  const shown = playerOf(view, target.value);
  if (!playing || playing === shown) return;
  playing.pause();
  shown.currentTime = playing.currentTime;
  if (playing.currentTime < shown.duration) shown.play();
}, true);
