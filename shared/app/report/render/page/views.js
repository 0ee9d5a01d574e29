// The overview, the lists and the router. All state is in the URL fragment, so that every view has a link.

/** @type {MigrationReport} */
let report;
/** @type {Workflow[]} */
let allWorkflows;

/** @returns {Promise<MigrationReport>} */
function decodeReport() {
  const binary = atob(getElement("#report").textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * @param {string} title
 * @param {string} view
 * @param {StatusCounts} counts
 */
function createSummaryCard(title, view, counts) {
  const links = STATUSES.map((status) => createLink({ view, status }, "a." + status, createElement("strong", counts[status]), STATUS_LABELS[status]));
  return createElement("div.card.padded", createElement("h2", title), createStatusBar(counts), createElement("div.counts", links));
}

/** @param {Cause} cause */
function createCauseCell({ code, title, help, subjects = [] }) {
  const maxSubjects = 6;
  return [
    createLink({ view: "workflows", cause: code }, "a", title), " ", createElement("code.muted", code), createElement("p.muted", help),
    subjects.slice(0, maxSubjects).map(({ name, workflows }) =>
      createLink({ view: "workflows", cause: code, subject: name }, "a.chip", name, " ", createElement("span.muted", workflows))),
    subjects.length > maxSubjects && createElement("span.muted", `and ${subjects.length - maxSubjects} more`),
  ];
}

/**
 * @param {Status} effect
 * @param {string} title
 * @param {string} description
 */
function createCauseSection(effect, title, description) {
  const causes = report.causes.filter((cause) => cause.effect === effect);
  const isRanked = effect === "blocked";
  const header = ["Cause", ...(isRanked ? ["#Unblocks"] : []), "#Repositories", "#Workflows"];
  return causes.length > 0 && createSection(title, description, createTable(header, causes, (cause) =>
    [createCauseCell(cause), ...(isRanked ? [createElement("strong", cause.frees)] : []), cause.repositories, cause.workflows]));
}

/** @returns {Child} */
function renderOverview() {
  const workflowsWithRuns = allWorkflows.filter((workflow) => workflow.runs);
  return [
    createElement("div.pair",
      createSummaryCard("Repositories", "repositories", report.summary.repositories), createSummaryCard("Workflows", "workflows", report.summary.workflows)),
    workflowsWithRuns.length > 0 && createTimeline(workflowsWithRuns),
    createCauseSection("blocked", "Blockers", "The workflow must change, or stay on GitHub. Fixing one unblocks the repositories that have no other blocker."),
    createCauseSection("setup", "Setup", "Configuration for the operator. The workflows need no change."),
    createCauseSection("unchecked", "Unchecked", "Jobs that could not be checked."),
    createCauseSection("ready", "Notes", "These do not affect any status."),
    createSection("Not checked", "", createElement("div.card.padded", createElement("ul", report.not_checked.map((sentence) => createElement("li", sentence))))),
  ];
}

/** @type {Map<object, string>} */
const searchTextCache = new Map();

/**
 * Returns the items that contain every word of query.
 * @template {object} T
 * @param {T[]} items
 * @param {string | undefined} query
 * @param {(item: T) => unknown[]} getFields returns strings, in arrays of any depth
 */
function searchItems(items, query, getFields) {
  const words = query?.toLowerCase().match(/\S+/g);
  return !words ? items : items.filter((item) => {
    const text = searchTextCache.get(item) ?? getFields(item).flat(Infinity).join("\n").toLowerCase();
    searchTextCache.set(item, text);
    return words.every((word) => text.includes(word));
  });
}

/**
 * Returns a search box and select elements that update state, followed by the results for that state.
 * @param {ViewState} state
 * @param {string} placeholder
 * @param {Record<string, SelectOptions>} optionsByKey by key of state
 * @param {() => Child} renderResults
 * @returns {Child}
 */
function createFilteredList(state, placeholder, optionsByKey, renderResults) {
  const list = createElement("div", renderResults());
  /** @type {(control: HTMLInputElement | HTMLSelectElement, key: string, label: string) => Element} */
  const bindControl = (control, key, label) => {
    control.value = state[key] ?? "";
    control.oninput = () => {
      state[key] = control.value;
      list.replaceChildren(createElement("div", renderResults()));
      history.replaceState(null, "", formatFragment(state));
    };
    return populateElement(control, { name: key, "aria-label": label });
  };
  const searchBox = bindControl(populateElement(document.createElement("input"), { type: "search", placeholder }), "q", "Search");
  const selects = Object.entries(optionsByKey).map(([key, options]) => {
    const elements = options.map(([value, label]) => populateElement(createElement("option", label), { value }));
    return bindControl(populateElement(document.createElement("select"), {}, elements), key, key);
  });
  return [createElement("div.filters", searchBox, selects), list];
}

/** @type {SelectOptions} */
const STATUS_OPTIONS = [["", "Any status"], ...Object.entries(STATUS_LABELS)];

/**
 * Returns a chip for each code that gives one of workflows the given status.
 * @param {Workflow[]} workflows
 * @param {Status} status
 */
function createCauseChips(workflows, status) {
  const codes = workflows.flatMap((workflow) => workflow.findings.filter((f) => f.effect === status).map((f) => f.code));
  return status !== "ready" && [...new Set(codes)].map((code) => createElement("span.chip." + status, code));
}

/** @param {ViewState} state */
function renderRepositories(state) {
  const sorted = report.repositories.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || a.tally.blocked - b.tally.blocked);
  return createFilteredList(state, "Search repositories", { status: STATUS_OPTIONS }, () => {
    const matches = searchItems(sorted, state.q, (r) => [r.name]).filter((r) => !state.status || r.status === state.status);
    return createTable(["Repository", "Status", "", "#Workflows", "Causes"], matches, (r) => [
      createLink({ view: "workflows", repository: r.name }, "a", r.name), createBadge(r.status), createStatusBar(r.tally),
      r.workflows.length, createCauseChips(r.workflows, r.status),
    ]);
  });
}

/** @param {Workflow} w */
const getSearchFields = (w) => [
  w.repository.name, w.file, w.name, w.events, w.findings.map((f) => [f.code, f.message]),
  w.jobs?.map((job) => [job.node, job.secrets, job.environments, listScopes(job), listRunners(job), job.actions?.map((a) => `${a.name}@${a.ref ?? ""}`)]),
];

/** @param {ViewState} state */
function renderWorkflows(state) {
  const causeLabels = new Map(report.causes.map((cause) => [cause.code, `${cause.title} (${cause.code})`]));
  /** @type {Record<string, SelectOptions>} */
  const optionsByKey = { status: STATUS_OPTIONS, cause: [["", "Any cause"], ...causeLabels] };
  // Only links set these filters, so their select elements can only clear them.
  for (const key of ["subject", "repository"]) {
    const value = state[key];
    if (value) optionsByKey[key] = [["", `Any ${key}`], [value, value]];
  }
  /** @param {Finding} f */
  const matchesFinding = (f) => (!state.cause || f.code === state.cause) && (!state.subject || f.subject === state.subject);
  /** @param {Workflow} w */
  const matchesWorkflow = (w) => (!state.status || w.status === state.status) && (!state.repository || w.repository.name === state.repository) &&
    (!(state.cause || state.subject) || w.findings.some(matchesFinding));
  return createFilteredList(state, "Search names, events, findings, secrets, labels and actions", optionsByKey, () =>
    createTable(["Workflow", "Status", "Causes"], searchItems(allWorkflows.filter(matchesWorkflow), state.q, getSearchFields), (w) =>
      [[createWorkflowLink(w), createElement("p.muted", w.repository.name, " / ", w.file)], createBadge(w.status), createCauseChips([w], w.status)]));
}

/** @type {Record<AccessKind, {title: string, optionLabel: string, listNames: (job: Job) => string[]}>} */
const ACCESS_KINDS = {
  secrets: { title: "Secret", optionLabel: "Secrets", listNames: (job) => job.secrets ?? [] },
  scopes: { title: "Scope", optionLabel: "Token scopes and OIDC", listNames: listScopes },
  actions: { title: "Third-party action", optionLabel: "Third-party actions", listNames: (job) => (job.actions ?? []).map((action) => action.name) },
  runners: { title: "Label", optionLabel: "Runner labels", listNames: listRunners },
};

/** @param {ViewState} state */
const getAccessKind = ({ kind = "" }) => (Object.hasOwn(ACCESS_KINDS, kind) ? /** @type {AccessKind} */ (kind) : "secrets");

/** @param {ViewState} state */
function renderAccess(state) {
  if (state.name) return renderJobsWithAccess(getAccessKind(state), state.name);
  state.kind = getAccessKind(state);
  /** @type {SelectOptions} */
  const options = Object.entries(ACCESS_KINDS).map(([kind, { optionLabel }]) => [kind, optionLabel]);
  return createFilteredList(state, "Search names", { kind: options }, () => {
    const kind = getAccessKind(state);
    const hasPins = kind === "actions";
    const header = [ACCESS_KINDS[kind].title, "#Jobs", "#Workflows", "#Repositories", ...(hasPins ? ["#Unpinned", "#Unpinned, with a credential"] : [])];
    return createTable(header, searchItems(report.reach[kind], state.q, (usage) => [usage.name]), (usage) => [
      createLink({ view: "reach", kind, name: usage.name }, "a", usage.name), usage.jobs, usage.workflows, usage.repositories,
      ...(hasPins ? [usage.unpinned ?? 0, usage.exposed ?? 0] : []),
    ]);
  });
}

/**
 * @param {AccessKind} kind
 * @param {string} name
 * @returns {Child}
 */
function renderJobsWithAccess(kind, name) {
  const { title, listNames } = ACCESS_KINDS[kind];
  const rows = allWorkflows.flatMap((workflow) => (workflow.jobs ?? []).filter((job) => listNames(job).includes(name)).map((job) => ({ workflow, job })));
  return [
    createElement("p.muted", createLink({ view: "reach", kind }, "a", title + "s")), createElement("h2.title", name),
    createTable(["Job", ...ACCESS_HEADER], rows, ({ workflow, job }) =>
      [[createWorkflowLink(workflow), " / ", job.node, createElement("p.muted", workflow.repository.name)], ...createAccessCells(job)]),
  ];
}

/** @type {{view: string, title: string, render: (state: ViewState) => Child}[]} */
const TABS = [
  { view: "overview", title: "Overview", render: renderOverview },
  { view: "repositories", title: "Repositories", render: renderRepositories },
  { view: "workflows", title: "Workflows", render: renderWorkflows },
  { view: "reach", title: "Job access", render: renderAccess },
];

function renderCurrentView() {
  /** @type {ViewState} */
  const state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const workflow = state.view === "workflow" && allWorkflows.find(({ path }) => path === state.path);
  const currentTab = TABS.find(({ view }) => view === (workflow ? "workflows" : state.view)) ?? TABS[0];
  getElement("#tabs").replaceChildren(...TABS.map((tab) =>
    populateElement(createLink({ view: tab.view }, "a", tab.title), tab === currentTab ? { "aria-current": "page" } : {})));
  getElement("main").replaceChildren(createElement("div", workflow ? renderWorkflow(workflow) : currentTab.render(state)));
  scrollTo(0, 0);
}

async function startPage() {
  report = await decodeReport();
  allWorkflows = report.repositories.flatMap((repository) => repository.workflows.map((workflow) => Object.assign(workflow, { repository })));
  getElement("#headline").textContent =
    `${formatCount(allWorkflows.length, "workflow")} in ${formatCount(report.repositories.length, "repository", "repositories")}, for ${report.profile} agents`;
  addEventListener("hashchange", renderCurrentView);
  renderCurrentView();
}

void startPage();
