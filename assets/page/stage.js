// The stage plays one reading at a time. Arrow keys move between voices and lines, and digits pick a voice.
customElements.define("onset-stage", class extends HTMLElement {
  #queue = [];
  #frame = 0;

  constructor() {
    super();
    this.addEventListener("click", ({ target }) => {
      const button = target.closest(".sound");
      if (button) this.toggle(button);
    });
    this.addEventListener("keydown", (event) => {
      if (event.target.matches(".sound") && this.press(event, event.target)) event.preventDefault();
    });
    for (const name of ["play", "pause", "emptied"]) this.addEventListener(name, () => this.#draw(), true);
    this.addEventListener("ended", () => this.#queue.length && this.play(...this.#queue), true);
  }

  // For each voice, the button of each line, or null where it has no sound.
  get buttons() {
    const voices = [...this.querySelectorAll(".exhibit")];
    return voices.map((voice) => [...voice.querySelectorAll(".tile")].map((tile) => tile.querySelector(".sound")));
  }

  placeOf(button) {
    const voices = this.buttons;
    const voice = voices.findIndex((lines) => lines.includes(button));
    return [voice, voices[voice].indexOf(button)];
  }

  play(button, ...later) {
    this.#queue = later;
    for (const audio of this.querySelectorAll("audio")) audio.pause();
    const audio = button.nextElementSibling;
    if (audio.error) audio.load(); // It could not be fetched while the connection was down.
    audio.currentTime = 0;
    audio.play().catch(() => {});
    if (!document.activeElement.matches("textarea, input")) button.focus();
  }

  toggle(button) {
    const audio = button.nextElementSibling;
    if (audio.paused) return this.play(button);
    this.#queue = [];
    audio.pause();
  }

  // Act on a key that was pressed at this button, and say whether it is one of the stage's.
  press({ key, ctrlKey, metaKey, altKey }, button) {
    if (ctrlKey || metaKey || altKey) return false;
    const voices = this.buttons;
    const [voice, line] = this.placeOf(button);
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
    const chosen = /^[1-9]$/.test(key) && voices[key - 1]?.[line];
    if (step) voices[voice + step[0]]?.[line + step[1]]?.focus();
    else if (chosen) this.play(chosen);
    else if (key.toLowerCase() === "a") this.play(...voices.map((lines) => lines[line]).filter(Boolean));
    else return false;
    return true;
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    for (const audio of this.querySelectorAll("audio")) {
      const button = audio.previousElementSibling;
      const played = audio.paused ? 0 : audio.currentTime / audio.duration || 0;
      button.ariaPressed = !audio.paused;
      button.style.setProperty("--played", `${100 * played}%`);
    }
    if (this.querySelector(".sound[aria-pressed=true]")) this.#frame = requestAnimationFrame(() => this.#draw());
  }
});
