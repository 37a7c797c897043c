// What a view gets: its address, and regions that keep themselves up to date.
import { address, empty, fill, h } from "./dom.js";

const REST = 10; // a region waits this many times as long as it took to load

let pressed = false;
addEventListener("pointerdown", () => {
  pressed = true;
});
for (const release of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(release, () => {
    pressed = false;
  });
}

const identity = (control) =>
  control.dataset.key ?? control.getAttribute("href") ?? control.getAttribute("name");

function redraw(element, content) {
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  const height = element.offsetHeight;
  element.style.minHeight = `${height}px`; // or the page would scroll while charts are laid out
  fill(element, content);
  requestAnimationFrame(() => element.style.removeProperty("min-height"));
  if (!focused) return;
  const controls = [...element.querySelectorAll("a, button, select")];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

class Region {
  element = h("div.stack");
  turn = 0;
  due = 0;

  constructor(load, draw) {
    Object.assign(this, { load, draw });
  }

  // Unless `now`, it leaves alone what the user is dragging over or has selected.
  async refresh(now) {
    const began = performance.now();
    if (!now && began < this.due) return;
    const turn = ++this.turn;
    this.due = Number.POSITIVE_INFINITY;
    const data = await this.load().catch((error) => error);
    if (turn !== this.turn) return;
    const failed = data instanceof Error;
    this.due = failed ? 0 : began + REST * (performance.now() - began);
    const shown = failed ? data.message : JSON.stringify(data);
    const selection = getSelection();
    const busy = pressed || (!selection.isCollapsed && this.element.contains(selection.anchorNode));
    const lost = data.status === 0 && this.shown; // the shell says so
    if (lost || (!now && this.shown && (busy || shown === this.shown))) return;
    this.shown = shown;
    redraw(this.element, failed ? empty("This cannot be shown", data.message) : this.draw(data));
  }
}

export class View {
  #regions = [];
  #parameters;
  closed = false;

  constructor(hash) {
    const [path, parameters] = hash.replace(/^#\/?/, "").split(/\?(.*)/s);
    const [kind, name] = path.split(/\/(.*)/s);
    this.kind = kind;
    this.name = name ? new URLSearchParams(`name=${name}`).get("name") : null;
    this.#parameters = Object.fromEntries(new URLSearchParams(parameters));
  }

  get(key) {
    return this.#parameters[key] ?? "";
  }

  with(changes) {
    return address(this.kind, this.name, { ...this.#parameters, ...changes });
  }

  // Changes the address without building the view anew, so that the focus stays.
  set(changes) {
    if (this.closed) return;
    Object.assign(this.#parameters, { offset: null }, changes);
    history.replaceState(null, "", this.with({}));
    this.refresh(true);
  }

  region(load, draw) {
    const region = new Region(load, draw);
    this.#regions.push(region);
    return region.element;
  }

  refresh(now) {
    return Promise.all(this.#regions.map((region) => region.refresh(now)));
  }
}
