// The JSON report, as far as the page reads it, and the page's own shared types. Package report defines the fields.

type Status = "ready" | "setup" | "unchecked" | "blocked";
type StatusCounts = Record<Status, number>;
type AccessKind = "secrets" | "scopes" | "actions" | "runners";

/** Element content. Strings and numbers become text nodes, and the other primitives are ignored. */
type Child = Node | string | number | null | undefined | false | Child[];
type Attributes = Record<string, string | number>;
/** The parameters in the URL fragment. */
type ViewState = Record<string, string | undefined>;
/** The value and the label of each option of a select element. */
type SelectOptions = [string, string][];

interface MigrationReport {
  profile: string;
  summary: { repositories: StatusCounts; workflows: StatusCounts };
  not_checked: string[];
  causes: Cause[];
  reach: Record<AccessKind, Usage[]>;
  repositories: Repository[];
}

interface Cause {
  code: string;
  effect: Status;
  title: string;
  help: string;
  frees: number;
  repositories: number;
  workflows: number;
  subjects?: Usage[];
}

interface Usage {
  name: string;
  repositories: number;
  workflows: number;
  jobs?: number;
  unpinned?: number;
  exposed?: number;
}

interface Repository {
  name: string;
  status: Status;
  tally: StatusCounts;
  workflows: Workflow[];
}

interface Workflow {
  path: string;
  file: string;
  name?: string;
  status: Status;
  events?: string[];
  findings: Finding[];
  graph?: GraphNode[];
  jobs?: Job[];
  runs?: Run[];
  /** Not in the JSON: the page sets it after loading. */
  repository: Repository;
}

interface Finding {
  code: string;
  effect: Status;
  message: string;
  help: string;
  subject?: string;
  path?: string;
  line?: number;
  column?: number;
  width?: number;
  source?: string;
  source_offset?: number;
}

interface GraphNode {
  id: string;
  needs?: string[];
  calls?: string;
  status: Status;
  result?: string;
}

interface Job {
  node: string;
  runners?: { labels: string[] }[];
  environments?: string[];
  secrets?: string[];
  token?: Record<string, string>;
  oidc?: boolean;
  actions?: Action[];
}

interface Action {
  name: string;
  ref?: string;
  pinned: boolean;
  commit?: string;
  third_party?: boolean;
}

interface Run {
  name: string;
  result: string;
  reason: string;
  message?: string;
  tolerated?: boolean;
  started?: string;
  duration_ms: number;
}

/** A job with its position in the drawing of the job graph. */
interface LayoutNode {
  node: GraphNode;
  needs: LayoutNode[];
  dependents: LayoutNode[];
  column: number;
  row: number;
  /** The count of needs that have no column yet. */
  pendingNeedCount: number;
  /** The point at which outgoing edges start. */
  edgeStart: [number, number];
}
