import { alertTable } from "./alerts.js";
import { get } from "./api.js";
import {
  badge,
  card,
  choice,
  empty,
  facts,
  faint,
  filters,
  heading,
  link,
  pager,
  paging,
  table,
} from "./dom.js";
import { count, stretch } from "./format.js";
import { TROUBLES, map, worstFirst } from "./map.js";
import { MOST_NODES, timeline } from "./timeline.js";

export function jobsView(view) {
  const columns = {
    Job: ({ job }) => link(job, "jobs", job),
    Nodes: ({ nodes }) => count(nodes),
    "Open alerts": ({ alerts }) => alerts > 0 && badge("warning", count(alerts)),
    When: stretch,
  };
  const none = () =>
    empty(
      "No job is known",
      "Agents find jobs in the scheduler's cgroups. Start one, and it shows here within a minute.",
    );
  return [
    heading("Jobs"),
    filters(
      choice(view, "Show", "state", [
        ["", "Running"],
        ["all", "All"],
      ]),
    ),
    view.region(
      () => get("jobs", { state: view.get("state"), ...paging(view) }),
      (page) =>
        card(null, page.total ? [table(page.items, columns, "When"), pager(view, page)] : none()),
    ),
  ];
}

function describe([job, alerts, notices]) {
  const more = job.members.length > MOST_NODES;
  return [
    heading(`Job ${job.job}`),
    card(
      null,
      facts({ When: stretch(job), Nodes: count(job.nodes) }),
      job.end && faint("The map shows its nodes as they are now."),
      map(job.members),
      more && faint(`The charts show ${MOST_NODES} of them, the troubled first.`),
    ),
    alerts.total > 0 && card("Alerts", alertTable(alerts.items)),
    notices.total > 0 &&
      card(
        "Notices",
        faint("The job was unlike its pattern. That is no fault of its nodes."),
        alertTable(notices.items),
      ),
  ];
}

export function jobView(view) {
  const load = () =>
    Promise.all([
      get(`jobs/${encodeURIComponent(view.name)}`),
      get("alerts", { job: view.name, limit: 20 }),
      get("alerts", { job: view.name, severity: "notice", limit: 20 }),
    ]);
  const subject = async () => {
    const [{ members, start, end }, alerts] = await load();
    const sick = members.filter(({ state }) => !end && TROUBLES.includes(state)).sort(worstFirst);
    const names = (...all) => [...new Set(all.flat().map(({ node }) => node))].filter(Boolean);
    const nodes = names(alerts.items, sick, members).slice(0, MOST_NODES);
    return { nodes, troubled: names(alerts.items, sick), start, end };
  };
  return [view.region(load, describe), timeline(view, subject)];
}
