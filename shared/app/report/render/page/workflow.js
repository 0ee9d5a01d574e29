// The view of one workflow.

/** @param {Finding} finding */
function createExcerpt({ source = "", source_offset: sourceOffset = 0, line, column = 1, width }) {
  const characters = [...source];
  const start = Math.max(0, column - 1 - sourceOffset);
  const token = characters.slice(start).join("").match(/^\$\{\{.*?\}\}|^\{[^}]*\}|^\[[^\]]*\]|^[^\s,\]}]*/)?.[0] ?? "";
  const end = start + (width || [...token].length);
  return createElement("pre", createElement("span", String(line)),
    characters.slice(0, start).join("").trimStart(), createElement("mark", characters.slice(start, end).join("")), characters.slice(end).join(""));
}

/**
 * @param {Finding} finding
 * @param {Workflow} workflow
 */
function createFindingCard(finding, workflow) {
  const file = finding.path === workflow.path ? workflow.file : finding.path;
  const isNote = finding.effect === "ready";
  return createElement("div.finding." + (isNote ? "note" : finding.effect),
    createElement("p", isNote ? createElement("span.badge", "Note") : createBadge(finding.effect), " ", createElement("strong", finding.message)),
    createElement("p.muted", createElement("code", finding.line ? `${file}:${finding.line}:${finding.column}` : file), " · ",
      createLink({ view: "workflows", cause: finding.code }, "a", finding.code)),
    finding.source && createExcerpt(finding),
    createElement("p", createElement("span.muted", "Suggested fix: "), finding.help));
}

/** @param {number} ms */
function formatDuration(ms) {
  if (ms < 1000) return `${ms} ms`;
  return ms < 60000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(ms / 60000)} min ${Math.floor((ms % 60000) / 1000)} s`;
}

/** @param {Workflow[]} workflows those that have results */
function createTimeline(workflows) {
  const rows = workflows.flatMap((workflow) =>
    (workflow.runs ?? []).map((run) => ({ workflow, run, startMs: run.started ? Date.parse(run.started) : Infinity })));
  const startedRows = rows.filter((row) => row.run.started);
  const firstStartMs = startedRows.reduce((min, row) => Math.min(min, row.startMs), Infinity);
  const totalMs = startedRows.reduce((max, row) => Math.max(max, row.startMs + row.run.duration_ms - firstStartMs), 1);
  /** @param {{run: Run, startMs: number}} row */
  const createLane = ({ run, startMs }) => {
    const bar = populateElement(createElement("span"), { class: run.result });
    bar.style.left = `${(100 * (startMs - firstStartMs)) / totalMs}%`;
    bar.style.width = `${(100 * run.duration_ms) / totalMs}%`;
    return createElement("div.lane", run.started && bar);
  };
  rows.sort((a, b) => a.startMs - b.startMs || 0); // the difference is NaN for two jobs that never started
  const description = `${formatCount(rows.length, "job")} in ${formatDuration(totalMs)}.`;
  return createSection("Timeline", description, createTable(["Job", "Result", "", "#Time"], rows, (row) => [
    [workflows.length > 1 && [createWorkflowLink(row.workflow), " / "], row.run.name, row.run.message && createElement("p.muted", row.run.message)],
    populateElement(createElement("span"), { class: "badge " + row.run.result, title: row.run.reason }, row.run.result, row.run.tolerated && ", tolerated"),
    createLane(row), row.run.started && formatDuration(row.run.duration_ms),
  ]));
}

/** @param {Workflow} workflow */
const createWorkflowLink = (workflow) => createLink({ view: "workflow", path: workflow.path }, "a", workflow.name || workflow.file.split("/").pop());

/** @param {Job} job */
const listScopes = (job) => [...Object.entries(job.token ?? {}).map(([name, level]) => `${name}: ${level}`), ...(job.oidc ? ["id-token: write"] : [])];

/** @param {Job} job */
const listRunners = (job) => (job.runners ?? []).map((runner) => runner.labels.join(", "));

/** @param {Action} action */
function createActionChip({ name, ref, pinned, commit }) {
  const pin = pinned ? "pinned" : commit ? `unpinned, now ${commit.slice(0, 7)}` : "unpinned";
  return createElement("span.chip" + (pinned ? "" : ".setup"), name, ref && "@" + (pinned ? ref.replace("sha256:", "").slice(0, 7) : ref), ` · ${pin}`);
}

const ACCESS_HEADER = ["Secrets", "Token and OIDC", "Third-party actions"];

/** @param {Job} job */
const createAccessCells = (job) => [
  createChips(job.secrets),
  listScopes(job).map((scope) => createElement("span.chip" + (scope.endsWith("write") ? ".setup" : ""), scope)),
  (job.actions ?? []).filter((action) => action.third_party).map(createActionChip),
];

/**
 * @param {Workflow} workflow
 * @returns {Child}
 */
function renderWorkflow(workflow) {
  const findings = createElement("div");
  const footer = paginateItems(workflow.findings, findings, (finding) => createFindingCard(finding, workflow));
  return [
    createElement("p.muted", createLink({ view: "workflows", repository: workflow.repository.name }, "a", workflow.repository.name), " / ", workflow.file),
    createElement("h2.title", workflow.name || workflow.file, " ", createBadge(workflow.status)),
    createElement("p", createChips(workflow.events)),
    workflow.graph && createSection("Jobs", "", createGraph(workflow.graph)),
    workflow.runs && createTimeline([workflow]),
    createSection("Findings", "",
      createElement("div.card", findings, footer, !workflow.findings.length && createElement("p.empty", "This workflow has no findings."))),
    workflow.jobs && createSection("Job access", "The maximum access of each job, under any event.",
      createTable(["Job", "Runs on", ...ACCESS_HEADER], workflow.jobs, (job) => [
        [job.node, job.environments && createElement("p.muted", "in ", job.environments.join(", "))],
        createChips(listRunners(job)), ...createAccessCells(job),
      ])),
  ];
}
