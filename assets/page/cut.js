// Draws each take's cut over its figure. Plotly would redraw everything to switch it between trim and report.
function drawCuts(view, axis) {
  const { plot } = axis;
  const frame = plot.getBoundingClientRect();
  const x = (seconds) => (axis.width * (seconds - axis.start)) / (axis.end - axis.start);
  const cuts = plot.layout.meta.bands.flatMap(({ cut }, band) => {
    const rows = rowsOf(axis, band);
    if (!cut || !rows.length || cut.end < axis.start || cut.start > axis.end) return [];
    const [left, right] = [Math.max(x(cut.start), 0), Math.min(x(cut.end), axis.width)];
    const isReported = view.dataset.shown === "report";
    return {
      className: `cut-area ${isReported ? "reported" : ""} ${left > 0.8 * axis.width ? "late" : ""} ${cut.start < axis.start ? "begun" : ""}`,
      label: `${isReported ? "would be cut" : "cut"} by ${cut.rule}`,
      place: `left: ${axis.left - frame.left + left}px; width: ${right - left}px; top: ${rows[0].top - frame.top}px; height: ${rows.at(-1).bottom - rows[0].top}px`,
    };
  });
  const drawn = JSON.stringify(cuts);
  if (plot.cutsDrawn === drawn) return;
  plot.cutsDrawn = drawn;
  for (const area of plot.querySelectorAll(".cut-area")) area.remove();
  for (const { className, label, place } of cuts) {
    const area = plot.appendChild(Object.assign(document.createElement("div"), { className }));
    area.style.cssText = place;
    area.append(Object.assign(document.createElement("b"), { textContent: label }));
  }
}

followFigures(".take-view, .switching", drawCuts);
