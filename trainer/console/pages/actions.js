// Buttons and dialogs that change something. A read-only token is shown none.
import { post, session } from "./api.js";
import { faint, h, input, select } from "./dom.js";
import { time } from "./format.js";

let toastTimer;

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 6000);
}

// Posts, says `done`, and has the view loaded again.
export async function change(path, body, done) {
  await post(path, body);
  toast(done);
  dispatchEvent(new Event("changed"));
}

// `key` lets the focus find the button again after a refresh.
export function button(text, key, act, attributes) {
  const onclick = async () => {
    try {
      await act();
    } catch (error) {
      toast(error.message);
    }
  };
  return h("button", { type: "button", "data-key": key, onclick, ...attributes }, text);
}

export const action = (...all) => session.mayChange && button(...all);

// `answers` maps each button's text to a function of the fields' values. After a refusal the
// dialog stays open, with what was typed.
export function ask(title, content, answers) {
  const problem = h("p.error", { role: "alert" });
  const buttons = Object.keys(answers).map((text, i) => h(i ? "button" : "button.first", text));
  const onsubmit = async (event) => {
    event.preventDefault();
    for (const each of buttons) each.disabled = true;
    try {
      await answers[event.submitter.textContent](Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      for (const each of buttons) each.disabled = false;
      event.submitter.focus();
    }
  };
  const cancel = button("Cancel", "cancel", () => dialog.close());
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("form.stack", { onsubmit }, h("h2", title), content, problem, h("div.row", buttons, cancel)),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function askSilence(nodes) {
  const spans = [
    [3600, "1 hour"],
    [4 * 3600, "4 hours"],
    [86400, "1 day"],
    [7 * 86400, "7 days"],
  ];
  const fields = [
    faint("Their alerts are still recorded. Nobody is notified, and nothing is drained."),
    input("Nodes, as a host list", { name: "nodes", value: nodes, required: true }),
    select("For", "seconds", spans),
    input("Reason", { name: "reason" }),
  ];
  ask("Silence nodes", fields, {
    Silence: (given) => change("silences", { ...given, seconds: +given.seconds }, "Silenced."),
  });
}

// With `zoom`, the stretch may also be looked at more closely.
export function askLabel(nodes, start, end, zoom) {
  const moment = (label, name, seconds) => {
    const value = time(seconds).replace(" ", "T");
    return input(label, { name, value, type: "datetime-local", step: 1, required: true });
  };
  const seconds = (given) => ({
    start: new Date(given.start) / 1000,
    end: new Date(given.end) / 1000,
  });
  const mark = (label, done) => (given) =>
    change("labels", { ...given, ...seconds(given), label }, done);
  const fields = [
    faint("The next training leaves a fault out, and learns not to alert on a healthy stretch."),
    input("Nodes, as a host list", { name: "nodes", value: nodes, required: true }),
    moment("From", "start", Math.floor(start)),
    moment("To", "end", Math.ceil(end)),
    input("Note", { name: "note" }),
  ];
  ask("Label a stretch", fields, {
    Fault: mark("fault", "Labelled as a fault."),
    Healthy: mark("false", "Labelled as healthy."),
    Erase: mark("none", "Labels erased."),
    ...(zoom && { Zoom: (given) => zoom(seconds(given)) }),
  });
}
