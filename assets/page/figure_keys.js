// Zooms and pans a figure from the keyboard, which plotly offers only to a pointer.
const NARROWEST_SECONDS = 0.1;

function showSeconds({ plot }, start, span) {
  const whole = plot.layout.meta.whole[1];
  const shown = Math.min(Math.max(span, NARROWEST_SECONDS), whole);
  const from = Math.max(Math.min(start, whole - shown), 0);
  Plotly.relayout(plot, { "xaxis.range": [from, from + shown] });
}

addEventListener("keydown", (event) => {
  const axis = event.target.matches?.(".js-plotly-plot") && timeAxis(event.target.parentElement);
  if (!axis || event.ctrlKey || event.metaKey || event.altKey) return;
  const { start, end } = axis;
  const span = end - start;
  const view = {
    "+": [start, span / 2],
    "=": [start, span / 2],
    "-": [start, span * 2],
    ArrowLeft: [start - span / 4, span],
    ArrowRight: [start + span / 4, span],
    0: [0, Infinity],
  }[event.key];
  if (!view) return;
  event.preventDefault();
  showSeconds(axis, ...view);
});

const showsOpening = ({ start, end }) => start === 0 && end === 1;

addEventListener("click", ({ target }) => {
  const axis = target.matches?.("[data-opening]") && timeAxis(target.closest(".switching"));
  if (axis) showSeconds(axis, 0, showsOpening(axis) ? Infinity : 1);
});

followFigures(".take-view, .switching", (root, axis) => {
  if (axis.plot.tabIndex !== 0) {
    const ariaLabel = "The figure. Plus and minus zoom, the arrows pan, and 0 shows it all.";
    Object.assign(axis.plot, { tabIndex: 0, role: "group", ariaLabel });
  }
  const toggle = root.querySelector("[data-opening]");
  const pressed = String(showsOpening(axis));
  if (toggle && toggle.ariaPressed !== pressed) toggle.ariaPressed = pressed;
});
