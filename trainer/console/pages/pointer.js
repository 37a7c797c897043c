// What the pointer is about to click. A list must not move under it, and a double click must not
// act twice.
const RESTING_MS = 60000; // a mouse that has rested this long is in nobody's hand
const AFTER_A_TAP_MS = 3000;
const DOUBLE_CLICK_MS = 700;
const SAME_SPOT_PIXELS = 8;
const ROWS = "main tbody tr, main .cells a";

let pointer = null;
let pressed = false;
let lastClick = null;
let guarded = null; // the click that began a change, until another is let through

export const isPressed = () => pressed;

export function forgetPointer() {
  pointer = null;
}

// What tells a control, or a row, from the others when it is drawn again.
export const identity = (control) =>
  control.dataset.key ?? control.getAttribute("href") ?? control.getAttribute("name");
export const rowIdentity = (row) =>
  identity(row) ??
  ([...row.querySelectorAll("a, button")].map(identity).join("\n") || row.textContent);

// The row and the control under the pointer, and the row's place, as text to compare. Null if it
// is over no list.
export function aim() {
  const live = pointer && performance.now() < pointer.until;
  const target = live ? document.elementFromPoint(pointer.x, pointer.y) : null;
  const row = target?.closest(ROWS);
  if (!row) return null;
  const control = target.closest("a, button");
  const top = Math.round(row.getBoundingClientRect().top);
  return JSON.stringify([rowIdentity(row), top, control && identity(control)]);
}

// Ignores a repeat of the latest click until `work` is done, and for a moment more if that succeeds.
export function ignoreRepeats(work) {
  const click = { ...lastClick, working: true };
  guarded = click;
  work.then(
    () => Object.assign(click, { working: false }),
    () => Object.assign(click, { working: false, at: Number.NEGATIVE_INFINITY }),
  );
}

function isRepeat(click) {
  if (!guarded || !(guarded.working || click.at - guarded.at < DOUBLE_CLICK_MS)) return false;
  return click.byKey
    ? click.key === guarded.key
    : Math.hypot(click.x - guarded.x, click.y - guarded.y) < SAME_SPOT_PIXELS;
}

function onclick(event) {
  const { clientX: x, clientY: y, timeStamp: at, detail, target } = event;
  const click = { x, y, at, byKey: !detail, key: identity(target) ?? target };
  if (isRepeat(click)) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastClick = click;
    guarded = null;
  }
}

function follow({ clientX: x, clientY: y, pointerType }) {
  const patience = pointerType === "mouse" ? RESTING_MS : AFTER_A_TAP_MS;
  pointer = { x, y, until: performance.now() + patience };
}

addEventListener("click", onclick, true);
addEventListener("pointermove", follow, true);
addEventListener("pointerdown", (event) => {
  pressed = true;
  follow(event);
});
for (const release of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(release, () => {
    pressed = false;
  });
}
for (const name of ["keydown", "hashchange"]) addEventListener(name, forgetPointer);
document.documentElement.addEventListener("mouseleave", forgetPointer);
