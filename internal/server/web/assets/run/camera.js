// Pans and zooms a drawing, by mouse, touch and wheel.

const MARGIN = 24;
const MOST_SCALE = 2;
const READABLE_SCALE = 0.8;
// Below this, names are specks: they are hidden, and boxes are filled with their state's colour.
const FAR_SCALE = 0.34;
const DRAG_SLOP = 4;

export class Camera {
  #x = 0;
  #y = 0;
  #scale = 1;
  #fitted = true;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  size = { width: 1, height: 1 };
  /** @type {Box | undefined} */
  #subject = undefined;

  /** @param {HTMLElement} frame @param {Element} scene */
  constructor(frame, scene) {
    this.frame = frame;
    this.scene = scene;
    frame.addEventListener('wheel', (event) => this.#wheel(event), { passive: false });
    frame.onpointerdown = (event) => event.button || this.#pointers.set(event.pointerId, this.#place(event));
    frame.onpointermove = (event) => this.#drag(event);
    frame.onpointerup = frame.onpointercancel = frame.onpointerleave = (event) => this.#pointers.delete(event.pointerId);
    new ResizeObserver(() => this.#fitted && frame.clientWidth && this.#open()).observe(frame);
  }

  /**
   * turnTo begins on a new drawing. One that is too large to read whole opens on the subject.
   * @param {Size} size
   * @param {Box} [subject]
   */
  turnTo(size, subject) {
    [this.size, this.#subject, this.#fitted] = [size, subject, true];
    if (this.frame.clientWidth) this.#open();
  }

  #open() {
    this.fit();
    if (this.#subject && this.#scale < FAR_SCALE) this.reveal(this.#subject);
    this.#subject = undefined;
  }

  get #wholeScale() {
    const { clientWidth, clientHeight } = this.frame;
    return Math.max(1e-4, Math.min(1, (clientWidth - 2 * MARGIN) / this.size.width, (clientHeight - 2 * MARGIN) / this.size.height));
  }

  fit() {
    this.#centre({ x: this.size.width / 2, y: this.size.height / 2 }, this.#wholeScale);
    this.#fitted = true;
  }

  /**
   * reveal brings a box into view, large enough to read, unless it is so already.
   * @param {Box} box
   */
  reveal(box) {
    const [x, y] = [this.#x + box.x * this.#scale, this.#y + box.y * this.#scale];
    const half = (box.width * this.#scale) / 2;
    const inView = x > half && x < this.frame.clientWidth - half && y > MARGIN && y < this.frame.clientHeight - MARGIN;
    if (!inView || this.#scale < 0.5) this.#centre(box, Math.max(this.#scale, READABLE_SCALE));
  }

  /** @param {number} factor @param {Point} around */
  zoom(factor, { x, y } = { x: this.frame.clientWidth / 2, y: this.frame.clientHeight / 2 }) {
    const scale = Math.min(MOST_SCALE, Math.max(this.#wholeScale * 0.8, this.#scale * factor));
    const ratio = scale / this.#scale;
    this.#show(x - (x - this.#x) * ratio, y - (y - this.#y) * ratio, scale);
  }

  /** @param {Point} point @param {number} scale */
  #centre({ x, y }, scale) {
    this.#show(this.frame.clientWidth / 2 - x * scale, this.frame.clientHeight / 2 - y * scale, scale);
  }

  /** @param {number} x @param {number} y @param {number} scale */
  #show(x, y, scale) {
    [this.#x, this.#y, this.#scale, this.#fitted] = [x, y, scale, false];
    this.scene.setAttribute('transform', `translate(${x} ${y}) scale(${scale})`);
    this.frame.toggleAttribute('data-far', scale < FAR_SCALE);
  }

  /** @param {MouseEvent} event */
  #place({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /**
   * A plain wheel is left to scroll the page. A pinch on a touchpad arrives with ctrlKey.
   * @param {WheelEvent} event
   */
  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100), this.#place(event));
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.#place(event);
    /** @param {Point} a @param {Point} b */
    const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    if (!this.frame.hasPointerCapture(event.pointerId) && apart(from, to) < DRAG_SLOP) return;
    this.frame.setPointerCapture(event.pointerId); // which also keeps the drag from ending in a click on a task
    this.#pointers.set(event.pointerId, to);
    const other = [...this.#pointers.values()].find((place) => place !== to);
    if (other) this.zoom(apart(to, other) / Math.max(1, apart(from, other)), other);
    else this.#show(this.#x + to.x - from.x, this.#y + to.y - from.y, this.#scale);
  }
}
