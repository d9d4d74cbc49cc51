// How a story looks: its claims, their past fact-checks, and their evidence.

import { call } from "./api.js";
import { capital, counted, element, percent } from "./dom.js";

const AT_ONCE = 20, CHARACTERS = 400, NEIGHBOURS = 4;

const clipped = (text) => (text.length > CHARACTERS ? `${[...text].slice(0, CHARACTERS).join("")}…` : text);
const side = (effect) => (effect > 0 ? "up" : "down");
const isolated = (text) => element("bdi", {}, text);
const failure = (error) => element("p.error", { role: "alert" }, error.message);
const explained = async (route, claims, signal) => (await call(route, { body: JSON.stringify(claims) }, signal)).json();

/** The first screenful of `stories`, each a list of claims, and a button that adds the next. */
export async function screenful(stories, signal, start = 0) {
  const shown = stories.slice(start, start + AT_ONCE);
  const reasons = await explained("reasons", shown.map(([first]) => first.claim), signal);
  const items = shown.map(([first, ...others], place) => element("li", {}, card({ ...first, ...reasons[place] }, others)));
  const left = stories.length - start - shown.length;
  if (!left) return items;
  const button = element("button", {}, `Show more (${left.toLocaleString("en")} left)`);
  const more = element("li.more", {}, button);
  button.onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      const next = await screenful(stories, signal, start + AT_ONCE);
      more.replaceWith(...next);
      next[0].firstChild.focus();
    } catch (error) {
      more.querySelector(".error")?.remove();
      more.append(failure(error));
    }
    button.ariaDisabled = null;
  };
  return [...items, more];
}

function card({ rank, p_fake, claim, flags, reason, match }, others) {
  const linked = Object.entries(claim.nodes).filter(([, links]) => links.length);
  const members = async () => element("ol.members", {}, await screenful(others.map((other) => [other])));
  return element(
    "article",
    { tabIndex: -1 },
    element(
      `div.score.${flags.includes("unfamiliar text") ? "unsure" : side(p_fake - 0.5)}`,
      {},
      element("b", { title: "The score" }, p_fake.toFixed(2)),
      filled("div.meter", p_fake),
      element("span.hint", {}, `Rank ${rank.toLocaleString("en")}`),
    ),
    element(
      "div",
      {},
      element("h3.claim", { dir: "auto" }, clipped(claim.text) || "(This row has no text.)"),
      element(
        "p.by",
        {},
        linked.map(([type, links]) => element("span", {}, byline(type, links))),
        flags.map((flag) => element(flag.startsWith("no ") ? "span" : "span.flag", {}, capital(flag))),
      ),
      element("p.reason", {}, quotesIsolated(clipped(reason))),
      match && past("Possibly checked before", match),
      element(
        "div",
        {},
        opening("Evidence", () => evidence(claim)),
        others.length > 0 && opening(`${counted(others.length, "more claim")} in this story`, members),
      ),
    ),
  );
}

function byline(type, links) {
  const names = [...new Set(links.map(({ name }) => name))];
  return names.length > NEIGHBOURS ? counted(names.length, `${type} link`) : [`${capital(type)} `, isolated(clipped(names.join("; ")))];
}

/** Or two right-to-left words would change places, and take their quotes and commas along. */
const quotesIsolated = (reason) => reason.split(/('[^'\s]+')/).map(isolated);

function past(heading, { label, text, date, by, p_same, columns }) {
  const about = [date, by, ...Object.values(columns)].filter(Boolean);
  const link = (cell) => /^https?:\/\/\S+$/.test(cell) && element("a", { href: cell, target: "_blank", rel: "noreferrer" }, cell);
  return element(
    "div.past",
    {},
    heading && element("p", {}, `${heading}, and ruled `, element("b", {}, isolated(label))),
    element("p.quoted", { dir: "auto" }, clipped(text)),
    element(
      "p.hint",
      {},
      about.flatMap((cell) => [link(cell) || isolated(clipped(cell)), " · "]),
      `${percent(p_same)} likely to be the same claim`,
    ),
  );
}

/** A disclosure that is filled when it is first opened, or opened again after a failure. */
function opening(title, fill) {
  const details = element("details", {}, element("summary", {}, title));
  details.ontoggle = async () => {
    details.querySelector(":scope > .error")?.remove();
    if (!details.open || details.children.length > 1) return;
    const waiting = details.appendChild(element("p.waiting", { role: "status" }, "Working it out…"));
    try {
      waiting.replaceWith(await fill());
    } catch (error) {
      waiting.replaceWith(failure(error));
    }
  };
  return details;
}

async function evidence(claim) {
  const [{ pieces, node_types, words, attributes, matches, others }] = await explained("evidence", [claim]);
  const causes = node_types.flatMap((kind) => (kind.type === "article" ? ofText(kind, words) : ofNodes(kind)));
  causes.push(...attributes);
  const largest = Math.max(0.05, ...causes.map(({ effect }) => Math.abs(effect)));
  const marks = pieces.map(([piece, effect]) => (effect ? element(`mark.${side(effect)}`, {}, piece) : piece));
  return element(
    "div.evidence",
    {},
    element("p.claim.marked", { dir: "auto" }, marks),
    element("h4", {}, "What moved the score"),
    element("p.hint", {}, "Each figure is the score with that thing, less the score without it."),
    element("table", {}, causes.map((cause) => effectRow(cause, largest))),
    element("h4", {}, matches.length ? "Past fact-checks" : "No past fact-check matches"),
    matches.map((match) => past("Possibly the same claim", match)),
    others.length > 0 && element("p.hint", {}, "Somewhat alike, but probably other claims, so their verdicts are left out:"),
    others.map((other) => past(null, other)),
  );
}

function ofText({ effect }, words) {
  const chief = words.map(({ word, effect }) => ({ name: ["The word “", isolated(word), "”"], effect }));
  return [{ name: "The wording as a whole", effect }, ...chief];
}

function ofNodes({ type, effect, count, neighbours }) {
  const each = neighbours.slice(0, NEIGHBOURS).map(({ name, effect, record }) => ({
    name: [`${capital(type)} `, isolated(clipped(name))],
    note: record ? `${record.fake.toLocaleString("en")} of ${counted(record.articles, "past claim")} ruled fake` : "no record",
    effect,
  }));
  return count > 1 ? [{ name: `All ${counted(count, `${type} link`)}`, effect }, ...each] : each;
}

function effectRow({ name, note, effect }, largest) {
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name, note && element("div.hint", {}, note)),
    element(`td.plot.${side(effect)}`, {}, filled("div.bar", Math.abs(effect) / largest)),
    element(`td.${side(effect)}`, {}, (effect < 0 ? "−" : "+") + Math.abs(effect).toFixed(3)),
  );
}

function filled(selector, share) {
  const made = element(selector);
  made.style.setProperty("--share", `${100 * share}%`);
  return made;
}
