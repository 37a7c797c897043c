// Versions, trainings, the rollout, and what Refine dropped.
import { action, ask, change } from "./actions.js";
import { get } from "./api.js";
import {
  around,
  badge,
  card,
  empty,
  facts,
  faint,
  h,
  heading,
  link,
  nodeLink,
  pager,
  paging,
  table,
  tag,
} from "./dom.js";
import { count, duration, number, some, stretch, time } from "./format.js";

const STATES = { canary: "on trial" };

export const groupName = (group) => group ?? "default";
export const trainButton = (group) =>
  action("Train now", `train ${group}`, () =>
    change("trainings", { group }, "Training. The new version will show under Models."),
  );

const stateOf = ({ state }) => (state === "current" ? h("b", state) : (STATES[state] ?? state));

function rollbackButton({ version, state }, onTrial) {
  const warning =
    "Its nodes go back to the version before, or to the built-in detector, with their next report.";
  const confirm = () =>
    ask(`Roll back version ${version}?`, faint(warning), {
      "Roll back": () =>
        change(`models/${version}/rollback`, {}, `Version ${version} is withdrawn.`),
    });
  return (
    (state === "canary" || (state === "current" && !onTrial)) &&
    action("Roll back…", `rollback ${version}`, confirm)
  );
}

function trainings({ items }) {
  const outcome = ({ state, asked, failure }) =>
    state &&
    (state === "failed"
      ? [badge("warning", "failed: "), failure]
      : `${state}; asked for at ${time(asked)}`);
  const columns = {
    Group: ({ group }) => groupName(group),
    Nodes: ({ nodes }) => count(nodes),
    Samples: ({ samples }) => count(samples),
    "Latest request": outcome,
    "": ({ group, state }) => state !== "running" && trainButton(group),
  };
  return items.length > 0 && card("Training", table(items, columns, "Latest request"));
}

function versions(view, [page, groups]) {
  if (!page.total) {
    return card(
      null,
      empty(
        "There is no model yet",
        "Agents use their built-in detector until a node has sent enough samples. The trainer then trains by itself.",
      ),
    );
  }
  const all = (group) => groups.items.find((each) => each.group === group)?.nodes ?? 0;
  const onTrial = (group) =>
    page.items.some((each) => each.group === group && each.state === "canary");
  const columns = {
    Model: ({ version }) => link(`Version ${version}`, "models", version),
    State: stateOf,
    Group: ({ group }) => groupName(group),
    Published: ({ published }) => time(published),
    Samples: ({ samples }) => count(samples),
    "Runs on": ({ nodes, group }) => nodes > 0 && `${count(nodes)} of ${some(all(group), "node")}`,
    Promised: ({ promised }) => number(promised, 2),
    Observed: ({ observed }) => number(observed, 2),
    Note: ({ note, origin }) => [origin === "file" && tag("from a file"), note],
    "": (model) => rollbackButton(model, onTrial(model.group)),
  };
  return card(
    "Versions",
    table(page.items, columns, "Note"),
    faint("Promised and observed are false alerts a node-day."),
    pager(view, page),
  );
}

export const modelsView = (view) => [
  heading("Models"),
  view.region(
    () => Promise.all([get("models", paging(view)), get("trainings")]),
    (data) => [versions(view, data), trainings(data[1])],
  ),
];

function describe(model) {
  const canaries = {
    Node: ({ node }) => nodeLink(node),
    State: ({ state }) => badge(state),
    Trial: ({ running }) => (running ? "runs it" : "has not taken it yet"),
  };
  return [
    heading(`Version ${model.version}`, rollbackButton(model)),
    card(
      null,
      facts({
        State: stateOf(model),
        ID: model.model,
        Group: groupName(model.group),
        Published: time(model.published),
        "Learned from": `${some(model.samples, "sample")} of ${some(model.metrics, "metric")}`,
        "Checked on": model.checked != null && some(model.checked, "sample"),
        Promised: model.promised && `${number(model.promised, 2)} false alerts a node-day`,
        Observed:
          model.observed != null &&
          `${number(model.observed, 2)}, over ${number(model.node_days)} node-days`,
        "Scale of thresholds": number(model.scale),
        Interval: duration(model.interval),
        Baselines: count(model.baselines),
        "Runs on": some(model.nodes, "node"),
        Note: model.note,
      }),
    ),
    model.canaries.length > 0 && card("Canaries", table(model.canaries, canaries, "Trial")),
  ];
}

function dropped(view, page) {
  const columns = {
    Node: (row) => nodeLink(row.node, around(row)),
    Samples: ({ samples }) => count(samples),
    When: stretch,
  };
  return card(
    "What Refine dropped",
    page.total
      ? [
          faint(
            "These stretches looked like faults, and were not learned from. Label one healthy to keep it.",
          ),
          table(page.items, columns, "When"),
          pager(view, page),
        ]
      : faint("Nothing, or the model came from a file."),
  );
}

export function modelView(view) {
  const path = `models/${encodeURIComponent(view.name)}`;
  return [
    view.region(() => get(path), describe),
    view.region(
      () => get(`${path}/dropped`, paging(view)),
      (page) => dropped(view, page),
    ),
  ];
}
