// These functions locate a figure's time axis, draw its playhead, and handle clicks on it.
const CLICK_SLACK_PX = 4;
const NARROWEST_LABELLED_CELL_PX = 8;
const BUSY_FRAME_MS = 200;
const NARROW_FIGURE_PX = 560;

function timeAxis(root) {
  const plot = root?.querySelector(".js-plotly-plot");
  const rows = [...(plot?.querySelectorAll(".nsewdrag") ?? [])]
    .map((row) => row.getBoundingClientRect())
    .sort((one, other) => one.top - other.top);
  if (!rows.length || !rows[0].width) return null;
  const [start, end] = plot.layout.xaxis.range;
  return { plot, rows, start, end, left: rows[0].left, width: rows[0].width };
}

const rowsInABand = (axis) => axis.plot.layout.meta.rowsInABand;
const rowsOf = (axis, band) => axis.rows.slice(band * rowsInABand(axis), (band + 1) * rowsInABand(axis));

// Draw the playhead in one take's band, and mark that band if there are others.
function drawPlayhead(axis, seconds, band = 0) {
  const rows = rowsOf(axis, band);
  if (!rows.length) return;
  const frame = axis.plot.getBoundingClientRect();
  const [line, marker] = ["playhead", "band-marker"].map((name) => {
    const part = axis.plot.querySelector(`.${name}`) ?? axis.plot.appendChild(document.createElement("div"));
    part.className = name;
    part.style.top = `${rows[0].top - frame.top}px`;
    part.style.height = `${rows.at(-1).bottom - rows[0].top}px`;
    return part;
  });
  const share = (seconds - axis.start) / (axis.end - axis.start);
  marker.hidden = axis.rows.length === rowsInABand(axis);
  line.hidden = !seconds || share < 0 || share > 1;
  line.style.left = `${axis.left - frame.left + share * axis.width}px`;
}

// Fit the margin to a phone, and keep the zoom when the same take is drawn again. Says if it changed either.
function refit(root, { plot, start, end }) {
  const { meta, margin, legend, annotations } = plot.layout;
  const changes = {};
  const isNarrow = plot.clientWidth < NARROW_FIGURE_PX;
  if (margin.l !== meta.margins[Number(isNarrow)]) changes["margin.l"] = meta.margins[Number(isNarrow)];
  // Plotly would stack a narrow figure's legend in one column.
  if (Boolean(legend.entrywidth) !== isNarrow) {
    Object.assign(changes, { "legend.entrywidth": isNarrow ? 0.5 : 0, "legend.entrywidthmode": isNarrow ? "fraction" : "pixels", "legend.font.size": isNarrow ? 9 : 11 });
  }
  annotations.forEach(({ name, visible = true }, n) => {
    if (name && visible !== (isNarrow === (name === "narrow"))) changes[`annotations[${n}].visible`] = !visible;
  });
  const { meta: last, range } = root.lastView ?? {}; // Gradio replaces the plot's own element.
  const wasZoomed = last && last !== meta && last.takes === meta.takes && range[1] - range[0] < 0.95 * last.whole[1];
  if (wasZoomed) changes["xaxis.range"] = [...range];
  root.lastView = { meta, range: wasZoomed ? range : [start, end] };
  if (Object.keys(changes).length) Plotly.relayout(plot, changes);
  return Object.keys(changes).length > 0;
}

// Zooming, resizing and redrawing all move an axis, and Gradio reports none of them.
const followers = [];
const followFigures = (selector, draw) => followers.push({ selector, draw });

(function everyFrame() {
  // Redraw slowly while the model works, since it may share its cores with this page.
  if (document.querySelector(".notice.busy")) setTimeout(everyFrame, BUSY_FRAME_MS);
  else requestAnimationFrame(everyFrame);
  for (const root of document.querySelectorAll(".take-view, .switching, #growing")) {
    showMode(root);
    const axis = timeAxis(root);
    if (!axis || refit(root, axis)) continue;
    const cellWidth = (axis.width * axis.plot.layout.meta.frameSeconds) / (axis.end - axis.start);
    axis.plot.classList.toggle("crowded", cellWidth < NARROWEST_LABELLED_CELL_PX);
    for (const { selector, draw } of followers) if (root.matches(selector)) draw(root, axis);
  }
})();

// A press that moves is plotly's zoom, not a click.
function onFigureClick(selector, clicked) {
  let pressed = null;
  addEventListener("pointerdown", (event) => {
    pressed = event.target.closest?.(`${selector} .nsewdrag`) ? event : null;
  }, true);
  addEventListener("pointerup", (event) => {
    const root = pressed?.target.closest(selector);
    const axis = timeAxis(root);
    if (!axis || Math.abs(event.clientX - pressed.clientX) > CLICK_SLACK_PX) return;
    const share = (event.clientX - axis.left) / axis.width;
    const row = Math.max(axis.rows.findLastIndex(({ top }) => top <= pressed.clientY), 0);
    clicked(root, axis.start + share * (axis.end - axis.start), Math.floor(row / rowsInABand(axis)));
  }, true);
}
