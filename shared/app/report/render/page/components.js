// The components that all views share. Text is added to the page only as text nodes.

/** @type {Record<Status, string>} */
const STATUS_LABELS = { ready: "Ready", setup: "Needs setup", unchecked: "Unchecked", blocked: "Blocked" };
const STATUSES = /** @type {Status[]} */ (Object.keys(STATUS_LABELS));
const PAGE_SIZE = 100;

const numberFormat = new Intl.NumberFormat("en");

/** @param {string} text */
const toPrintable = (text) => text.replace(/[\t\n]/g, " ").replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\ufffd");

/**
 * @param {number} count
 * @param {string} singular
 */
const formatCount = (count, singular, plural = singular + "s") => `${numberFormat.format(count)} ${count === 1 ? singular : plural}`;

/**
 * @param {Element} parent
 * @param {Child} child
 */
function appendContent(parent, child) {
  if (Array.isArray(child)) for (const item of child) appendContent(parent, item);
  else if (child instanceof Node) parent.append(child);
  else if (typeof child === "number") parent.append(numberFormat.format(child));
  else if (child) parent.append(toPrintable(child));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {...Child} children
 */
function populateElement(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  appendContent(element, children);
  return element;
}

/**
 * @param {string} selector a tag name, followed by classes, such as "div.card.padded"
 * @param {...Child} children
 */
function createElement(selector, ...children) {
  const [tagName, ...classes] = selector.split(".");
  return populateElement(document.createElement(tagName), classes.length ? { class: classes.join(" ") } : {}, children);
}

/** @param {string} selector of an element that page.html contains */
const getElement = (selector) => /** @type {Element} */ (document.querySelector(selector));

/** @param {ViewState} state */
const formatFragment = (state) => "#" + new URLSearchParams(Object.entries(state).flatMap(([key, value]) => (value ? [[key, value]] : [])));

/**
 * @param {ViewState} state
 * @param {string} selector
 * @param {...Child} children
 */
const createLink = (state, selector, ...children) => populateElement(createElement(selector), { href: formatFragment(state) }, children);

/** @param {Status} status */
const createBadge = (status) => createElement("span.badge." + status, STATUS_LABELS[status]);

/** @param {string[] | undefined} names */
const createChips = (names) => (names ?? []).map((name) => createElement("span.chip", name));

/** @param {StatusCounts} counts */
function createStatusBar(counts) {
  return createElement("div.bar", STATUSES.filter((status) => counts[status]).map((status) => {
    const segment = populateElement(createElement("span." + status), { title: `${STATUS_LABELS[status]}: ${counts[status]}` });
    segment.style.flexGrow = String(counts[status]);
    return segment;
  }));
}

/**
 * Appends the first PAGE_SIZE items to container.
 * @template T
 * @param {T[]} items
 * @param {Element} container
 * @param {(item: T) => Element} renderItem
 * @returns {Child} a footer with a button that appends the next page
 */
function paginateItems(items, container, renderItem) {
  const countLabel = createElement("span");
  const moreButton = createElement("button", "Show more");
  const appendPage = () => {
    container.append(...items.slice(container.childElementCount, container.childElementCount + PAGE_SIZE).map(renderItem));
    countLabel.textContent = `${numberFormat.format(container.childElementCount)} of ${numberFormat.format(items.length)}`;
    moreButton.hidden = container.childElementCount === items.length;
  };
  moreButton.onclick = appendPage;
  appendPage();
  return items.length > 10 && createElement("div.footer", countLabel, moreButton);
}

/**
 * @template T
 * @param {string[]} header column titles; the prefix # marks a numeric column
 * @param {T[]} items
 * @param {(item: T) => Child[]} renderCells
 */
function createTable(header, items, renderCells) {
  if (!items.length) return createElement("div.card", createElement("p.empty", "Nothing matches."));
  const classes = header.map((title) => (title.startsWith("#") ? ".number" : ""));
  const body = createElement("tbody");
  const footer = paginateItems(items, body, (item) => createElement("tr", renderCells(item).map((cell, i) => createElement("td" + classes[i], cell))));
  const head = createElement("thead", createElement("tr", header.map((title, i) => createElement("th" + classes[i], title.replace("#", "")))));
  return createElement("div.card", createElement("table", head, body), footer);
}

/**
 * @param {string} title
 * @param {string} description
 * @param {Child} content
 */
const createSection = (title, description, content) =>
  createElement("section", createElement("h2", title), description && createElement("p.muted", description), content);
