// The drawing of a workflow's job graph.

/**
 * Assigns each job the column after that of its last need, and a row close to those of its needs.
 * @param {GraphNode[]} nodes
 */
function computeLayout(nodes) {
  /** @type {Map<string, LayoutNode>} */
  const entries = new Map(nodes.map((node) => [node.id, { node, needs: [], dependents: [], column: 0, row: 0, pendingNeedCount: 0, edgeStart: [0, 0] }]));
  for (const entry of entries.values()) {
    entry.needs = (entry.node.needs ?? []).flatMap((id) => entries.get(id) ?? []);
    entry.pendingNeedCount = entry.needs.length;
    for (const need of entry.needs) need.dependents.push(entry);
  }
  /** @type {LayoutNode[][]} */
  const columns = [];
  const queue = [...entries.values()].filter((entry) => !entry.pendingNeedCount);
  for (const entry of queue) {
    columns[entry.column] ??= [];
    columns[entry.column].push(entry);
    for (const dependent of entry.dependents) {
      dependent.column = Math.max(dependent.column, entry.column + 1);
      dependent.pendingNeedCount--;
      if (dependent.pendingNeedCount === 0) queue.push(dependent);
    }
  }
  /** @param {LayoutNode} entry */
  const getMeanNeedRow = ({ needs }) => needs.reduce((sum, need) => sum + need.row, 0) / (needs.length || 1);
  for (const column of columns) {
    column.sort((a, b) => getMeanNeedRow(a) - getMeanNeedRow(b) || b.dependents.length - a.dependents.length);
    for (const [row, entry] of column.entries()) entry.row = row;
  }
  return columns;
}

/**
 * @param {string} tagName
 * @param {Attributes} attributes
 * @param {...Child} children
 */
const createSvgElement = (tagName, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tagName), attributes, children);

/** @param {GraphNode[]} nodes */
function createGraph(nodes) {
  const [height, gapX, gapY, margin, maxIdLength] = [42, 48, 14, 18, 30];
  /** @param {string} id */
  const truncateId = (id) => (id.length > maxIdLength ? id.slice(0, maxIdLength - 1) + "…" : id);
  /** @type {(x: number, fromY: number, toY: number) => string} */
  const formatCurve = (x, fromY, toY) => `C${x + gapX / 2},${fromY} ${x + gapX / 2},${toY} ${x + gapX},${toY}`;
  const columns = computeLayout(nodes);
  const edges = [];
  const boxes = [];
  let x = margin;
  for (const column of columns) {
    const width = 24 + 7.3 * Math.max(12, ...column.map(({ node }) => truncateId(node.id).length));
    for (const entry of column) {
      const { node } = entry;
      const y = margin + entry.row * (height + gapY);
      const toY = y + height / 2;
      entry.edgeStart = [x + width, toY];
      for (const { column: fromColumn, edgeStart: [fromX, fromY] } of entry.needs) {
        // An edge that skips a column runs between two rows, so that it crosses no job.
        const gapCenterY = toY + (fromY < toY ? -1 : 1) * (height + gapY) / 2;
        edges.push(`M${fromX},${fromY}` + (fromColumn + 1 === entry.column ? formatCurve(fromX, fromY, toY) :
          `${formatCurve(fromX, fromY, gapCenterY)}H${x - gapX}${formatCurve(x - gapX, gapCenterY, toY)}`));
      }
      boxes.push(createSvgElement("g", { class: node.result ?? node.status, transform: `translate(${x},${y})` },
        createSvgElement("title", {}, node.id, node.calls && ` calls ${node.calls}`),
        createSvgElement("rect", { width, height, rx: 7 }),
        createSvgElement("text", { x: 12, y: 18 }, truncateId(node.id)),
        createSvgElement("text", { x: 12, y: 33 }, node.result ?? STATUS_LABELS[node.status], node.calls && " · call")));
    }
    x += width + gapX;
  }
  const rowCount = Math.max(...columns.map((column) => column.length));
  const size = { width: x - gapX + margin, height: rowCount * (height + gapY) - gapY + 2 * margin };
  return createElement("div.card.graph",
    createSvgElement("svg", { ...size, role: "img", "aria-label": "Job graph" }, createSvgElement("path", { d: edges.join("") }), boxes));
}
