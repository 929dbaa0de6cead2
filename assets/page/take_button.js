// The button beside a take's title plays its chosen mode, since the players may be out of view.
const isSounding = (view) => shownPlayer(view)?.paused === false || (view.id === "take" && live.seconds !== undefined);

addEventListener("click", ({ target }) => {
  const view = target.matches?.("[data-plays]") && target.closest(".take-view");
  if (!view) return;
  if (isSounding(view)) silenceAllBut(null);
  else shownPlayer(view)?.play();
});

followFigures(".take-view", (view) => {
  const button = view.querySelector("[data-plays]");
  const pressed = String(isSounding(view));
  if (button && button.ariaPressed !== pressed) button.ariaPressed = pressed;
});
