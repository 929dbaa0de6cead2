// A long take's spectrogram is coarse, so a zoom asks for the stretch that has come into view.
const ZOOM_SETTLES_MS = 300;

followFigures(".take-view", (view, { plot, start, end }) => {
  const { spectrogram, audioSeconds } = plot.layout.meta;
  view.classList.toggle("analysing", Boolean(audioSeconds && !spectrogram && view.querySelector(".unfold input").checked));
  const [from, to] = [Math.max(start, 0), Math.min(end, audioSeconds)];
  if (!spectrogram || from >= to) return;
  const isCovered = from >= spectrogram.start && to <= spectrogram.end;
  const isSharp = spectrogram.isFinest || to - from > 0.7 * (spectrogram.end - spectrogram.start);
  const wanted = String([from, to]);
  if ((isCovered && isSharp) || spectrogram.asked === wanted) return;
  spectrogram.asked = wanted;
  clearTimeout(view.zoomSettles);
  view.zoomSettles = setTimeout(() => {
    const ask = view.querySelector('[data-action="zoom"]');
    Object.assign(ask.dataset, { start: from, end: to });
    ask.click();
  }, ZOOM_SETTLES_MS);
});
