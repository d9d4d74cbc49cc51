// The forms, and the page's states: locked, empty, waiting, failed and ranked.

import { call, notesOf, Refusal } from "./api.js";
import { $, capital, counted, element, percent } from "./dom.js";
import { screenful } from "./stories.js";

let model, ranking;

async function start() {
  try {
    model = await (await call("about")).json();
  } catch (error) {
    return fail(error);
  }
  $("error").textContent = "";
  $("unlock").hidden = true;
  $("forms").hidden = $("meaning").hidden = $("empty").hidden = false;
  describe();
  const numbers = model.values.filter(({ vector }) => !vector).map(({ column }) => ({ type: column, column, names: [] }));
  $("fields").replaceChildren(...[...model.nodes, ...numbers].map(field));
  $("columns").replaceChildren(
    option("Column of claims", "text_column", model.text_columns.join(", ")),
    ...model.nodes.map(({ type, column }) => option(`Column for ${type}`, `${type}=`, column)),
    option("Encoding", "encoding", "Detected"),
  );
  $("claims").focus();
}

function field({ type, column, names }, place) {
  const known = element("datalist", { id: `names-${place}` }, names.map((name) => new Option(name)));
  const input = element("input", { name: column, dir: "auto", placeholder: "If known" });
  input.setAttribute("list", known.id);
  return element("label", {}, capital(type), input, known);
}

const option = (label, name, placeholder) => element("label", {}, label, element("input", { name, placeholder }));
const month = (date) => new Date(date).toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" });

function describe() {
  const dates = model.dates.length ? `, from ${model.dates.map(month).join(" to ")}` : "";
  const columns = [...model.text_columns, ...[...model.nodes, ...model.values].map(({ column }) => column)].map((name) => `“${name}”`);
  $("model").textContent = `Learned from ${counted(model.verdicts, model.synthetic ? "synthetic verdict" : "past verdict")}${dates}.`;
  if (!model.keeps_texts) $("model").append(" It keeps none of their texts, so it finds no past fact-checks.");
  $("no-verdict").textContent = model.no_verdict;
  const fake = new Intl.ListFormat("en", { type: "disjunction" }).format(model.fake_labels);
  if (fake) $("usual").textContent = `Of all past claims, ${percent(model.fake_share)} were ruled ${fake}.`;
  if (model.roc_auc) {
    $("tested").textContent = `In testing, it put a fake claim above a real one ${percent(model.roc_auc)} of the time, where chance is 50%.`;
  }
  if (model.caution) $("caution").textContent = `From its test: ${model.caution}`;
  $("file-hint").textContent = `xlsx, CSV or JSON, with the ${columns.length > 1 ? "columns" : "column"} ${columns.join(", ")}. Up to ${counted(model.most_rows, "row")} and ${model.most_bytes / 1e6}\u00a0MB.`;
}

const inOurWords = (message) =>
  message.replace(/(flags such as )?\?text_column=/, "“Column of claims”").replace("?encoding=", "“Encoding”").replace(" For more, use ?top=.", "");

function fail(error) {
  const locked = error.status === 401;
  $("error").textContent = locked && !sessionStorage.getItem("token") ? "" : inOurWords(error.message);
  if (/\?(text_column|encoding)=/.test(error.message)) $("file-options").open = true;
  $("error").scrollIntoView({ block: "nearest" }); // after the options, which push it down on a phone
  if (locked) {
    sessionStorage.removeItem("token");
    [$("unlock").hidden, $("forms").hidden] = [false, true];
    $("token").select();
  }
}

const lines = () => $("claims").value.split("\n").filter((line) => line.trim());

function pasted() {
  if (!lines().length) {
    $("claims").focus();
    throw new Refusal("Paste a claim first, or upload a spreadsheet.");
  }
  const header = lines()[0].toLowerCase().split("\t");
  if (lines().length > 1 && ["text", ...model.text_columns].some((column) => header.includes(column.toLowerCase()))) {
    return { body: new Blob([$("claims").value]), query: { filename: "pasted.tsv" } }; // cells of a spreadsheet
  }
  const cells = Object.fromEntries([
    ...[...model.text_columns, ...model.nodes.flatMap((node) => node.profile_columns)].map((column) => [column, ""]),
    ...[...$("fields").querySelectorAll("input")].map(({ name, value }) => [name, value]),
  ]);
  const texts = $("one-claim").checked ? [$("claims").value] : lines();
  return { body: new Blob([JSON.stringify(texts.map((text) => ({ ...cells, [model.text_columns[0]]: text })))]) };
}

function uploaded() {
  const [file] = $("file").files;
  if (!file) throw new Refusal("Choose a file first.");
  const options = [...new FormData($("upload"))].filter(([, value]) => value.trim());
  const query = options.map(([name, value]) => (name.endsWith("=") ? ["node", name + value.trim()] : [name, value.trim()]));
  return { body: file, query: [["filename", file.name], ...query] };
}

/** A newer request takes the place of any that is still waiting. */
async function rank(gather) {
  ranking?.abort();
  const { signal } = (ranking = new AbortController());
  $("queue").hidden = $("empty").hidden = true;
  $("stories").replaceChildren();
  $("error").textContent = "";
  try {
    const sent = gather();
    if (sent.body.size > model.most_bytes) {
      throw new Refusal(`That is over ${model.most_bytes / 1e6} MB, the most that this server takes at once. Send it in parts.`);
    }
    $("status").textContent = sent.body.size > 100_000 ? "Ranking… So many claims can take a minute." : "Ranking…";
    $("status").scrollIntoView({ block: "nearest" });
    // A copy, so that the download is of what was ranked, even if the file is saved again.
    sent.body = await sent.body.arrayBuffer().catch(() => {
      throw new Refusal("The file has changed or moved. Choose it again.");
    });
    const response = await call("queue", sent, signal);
    await show(await response.json(), notesOf(response), signal);
    $("download").onclick = () => download(sent, signal);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
  if (!signal.aborted) $("status").textContent = "";
}

async function show(claims, notes, signal) {
  const stories = [];
  for (const claim of claims) (stories[claim.story - 1] ??= []).push(claim);
  $("stories").replaceChildren(...(await screenful(stories, signal)));
  const grouped = stories.length < claims.length ? ` in ${counted(stories.length, "story", "stories")}` : "";
  const order = claims.length > 1 ? ", likeliest fakes first" : "";
  $("count").textContent = claims.length ? counted(claims.length, "claim") + grouped + order : "There are no claims below the header";
  showNotes(notes);
  $("queue").hidden = $("meaning").open = false;
  $("status").textContent = "";
  $("count").focus({ preventScroll: true });
  if ($("queue").getBoundingClientRect().top > innerHeight / 2) $("queue").scrollIntoView();
}

function showNotes(notes) {
  $("notes").replaceChildren(...notes.map((note) => element("li", {}, inOurWords(note.replace(/^Warning: /, "")))));
}

async function download(sent, signal) {
  const button = $("download");
  if (button.ariaDisabled) return;
  [button.textContent, button.ariaDisabled, $("error").textContent] = ["Preparing…", "true", ""];
  try {
    const response = await call("workbook", sent, signal);
    const href = URL.createObjectURL(await response.blob());
    showNotes(notesOf(response));
    element("a", { href, download: "queue.xlsx" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
  [button.textContent, button.ariaDisabled] = ["Download xlsx", null];
}

addEventListener("submit", (event) => event.preventDefault());
$("unlock").onsubmit = () => {
  sessionStorage.setItem("token", $("token").value.trim());
  start();
};
$("paste").onsubmit = () => rank(pasted);
$("upload").onsubmit = $("file").onchange = () => rank(uploaded);
$("file").onclick = () => ($("file").value = ""); // or choosing the same file again would do nothing
$("claims").oninput = () => ($("several-lines").hidden = lines().length < 2);
$("claims").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("paste").requestSubmit();
};

// A file may be dropped anywhere. Left to itself, the browser would leave the page to open it.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!model || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    $("file").files = event.dataTransfer.files;
    rank(uploaded);
  });
}

start();
