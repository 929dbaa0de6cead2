// A clip's outline, on which a drag chooses a stretch. Its value is that stretch, in seconds.
customElements.define("onset-stretch", class extends HTMLElement {
  constructor() {
    super();
    let from = null;
    const shareAt = ({ clientX }) => {
      const { left, width } = this.getBoundingClientRect();
      return Math.min(Math.max((clientX - left) / width, 0), 1);
    };
    const show = (one, other) => {
      this.style.setProperty("--from", `${100 * Math.min(one, other)}%`);
      this.style.setProperty("--width", `${100 * Math.abs(one - other)}%`);
    };
    this.onpointerdown = (event) => {
      this.setPointerCapture(event.pointerId);
      from = shareAt(event);
    };
    this.onpointermove = (event) => from === null || show(from, shareAt(event));
    this.onpointercancel = () => { from = null; show(0, 0); };
    this.onpointerup = (event) => {
      if (from === null) return;
      const isClick = Math.abs(shareAt(event) - from) * this.clientWidth < 4;
      const shares = [from, isClick ? from : shareAt(event)].sort((a, b) => a - b);
      const [start, end] = ["start", "end"].map((name) => Number(this.getAttribute(name)));
      this.value = shares.map((share) => start + share * (end - start));
      this.onpointercancel();
      this.dispatchEvent(new Event("change", { bubbles: true }));
    };
  }
});
