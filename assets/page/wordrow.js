// Draws each take's words over the row that its figure leaves for them. They are set as text, never as markup.
const SIGNS = { missing: "✕", wrong: "≠", repeated: "×2", extra: "+" };
const NARROWEST_WORD_PX = 3;
const NARROWEST_UPRIGHT_PX = 10;
const SIGN_PX = 14;
const ruler = document.createElement("canvas").getContext("2d");

function wordElement(word, className, left, width) {
  const element = document.createElement("span");
  element.className = `word ${word.status} ${className}`;
  element.title = `${word.text}\n${word.status}, ${word.start.toFixed(2)} s, ${Math.round(1000 * (word.end - word.start))} ms`;
  Object.assign(element.dataset, { start: word.start, end: word.end });
  Object.assign(element.style, { left: `${left}px`, width: `${width}px` });
  return element;
}

// A word that is too long for a narrow box stands upright, and in a still narrower box it is left out.
function wordBox(word, left, width, height) {
  const isLevel = ruler.measureText(word.text).width <= width - 2 || width > height;
  const box = wordElement(word, isLevel ? "" : "upright", left, width);
  if (isLevel || (width >= NARROWEST_UPRIGHT_PX && height > 24)) {
    box.append(Object.assign(document.createElement("span"), { className: "spelling", textContent: word.text }));
  }
  return box;
}

// Each run of one fault gets a flag, which says as much as there is room for before the next.
function faultFlags(words, x, rowWidth) {
  const runs = [];
  words.forEach((word, n) => {
    if (word.status === "spoken") return;
    if (words[n - 1]?.status !== word.status) return runs.push({ ...word });
    Object.assign(runs.at(-1), { end: word.end, text: `${runs.at(-1).text} ${word.text}` });
  });
  let limit = rowWidth;
  return runs.reverse().map((run) => {
    const named = `${SIGNS[run.status]} ${run.status}`;
    const labels = run.status === "missing" ? [`${named}: ${run.text}`, named] : [named];
    const widthOf = (label) => 1.2 * ruler.measureText(label).width;
    const start = Math.max(x(run.start) - (run.status === "missing" ? 4 : 0), 0);
    const room = limit === rowWidth ? Math.max(limit - start, widthOf(named)) : limit - start;
    const label = labels.find((text) => widthOf(text) <= room) ?? SIGNS[run.status];
    const width = Math.max(widthOf(label), SIGN_PX);
    limit = Math.min(start, limit - width);
    return Object.assign(wordElement(run, "flag", limit, width), { textContent: label });
  }).filter((flag, n) => x(runs[n].start) - parseFloat(flag.style.left) < 6 * SIGN_PX);
}

function drawWordRows(axis) {
  const { plot } = axis;
  const { bands, wordsRow } = plot.layout.meta;
  const frame = plot.getBoundingClientRect();
  const view = String([axis.start, axis.end, axis.width, axis.rows.map(({ top }) => Math.round(top - frame.top))]);
  if (plot.wordsDrawn?.bands === bands && plot.wordsDrawn.view === view) return;
  plot.wordsDrawn = { bands, view };
  for (const row of plot.querySelectorAll(".word-row")) row.remove();
  ruler.font = `12px ${getComputedStyle(plot.parentElement).fontFamily}`;
  const x = (seconds) => (axis.width * (seconds - axis.start)) / (axis.end - axis.start);
  bands.forEach(({ words }, band) => {
    const place = rowsOf(axis, band)[wordsRow];
    if (!words || !place) return;
    const row = plot.appendChild(Object.assign(document.createElement("div"), { className: "word-row" }));
    row.dataset.band = band;
    row.ariaHidden = true; // The strip and the table hold the same words, for keyboards and screen readers.
    const inView = words.filter((word) => word.end >= axis.start && word.start <= axis.end);
    const flags = faultFlags(inView, x, axis.width);
    const flagHeight = words.some((word) => word.status !== "spoken") ? 14 : 0;
    row.style.cssText = `left: ${axis.left - frame.left}px; top: ${place.top - frame.top}px; width: ${axis.width}px; height: ${place.height}px; --flags: ${flagHeight}px`;
    const crowded = inView.length * NARROWEST_WORD_PX > axis.width;
    if (crowded) row.append(Object.assign(document.createElement("p"), { textContent: "zoom in for the words" }));
    for (const word of crowded ? inView.filter(({ status }) => status !== "spoken") : inView) {
      const left = Math.max(x(word.start), 0);
      row.append(wordBox(word, left, Math.min(x(word.end), axis.width) - left - 1, place.height - flagHeight));
    }
    row.append(...flags);
  });
}

followFigures(".take-view, .switching", (_, axis) => drawWordRows(axis));
