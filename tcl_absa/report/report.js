// A click on a figure lists the reviews behind it. Their words only ever become text nodes.
const PAGE = 50;
const dialog = document.getElementById("reviews");
const list = dialog.querySelector("ol");
const more = dialog.querySelector(".more");
const search = document.querySelector("#search input");
let loading;
let isSample;
let waiting = [];

async function unpack(part) {
  const text = atob(part);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const entries = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return entries.map(([place, about, isRead, isRated, period, recent, groups, texts]) => (
    { place, about, isRead, isRated, period, recent, groups, texts }));
}

async function load() {
  const packed = JSON.parse(document.getElementById("packed").textContent);
  isSample = packed.isSample;
  return (await Promise.all(packed.parts.map(unpack))).flat().sort((a, b) => b.period - a.period || b.place - a.place);
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Offsets count code points. A mention is its kind, topic and issue, and then the ends of its spans.
function marked([heading, text, mentions], isWanted, hasHeading) {
  const letters = Array.from(text);
  const marks = new Array(letters.length).fill(false);
  for (const mention of mentions.filter(isWanted)) {
    for (let at = 3; at < mention.length; at += 2) marks.fill(true, mention[at], mention[at + 1]);
  }
  const paragraph = element("p", "");
  paragraph.dir = "auto";
  if (hasHeading) paragraph.append(element("b", `${heading}: `));
  for (let start = 0, stop; start < letters.length; start = stop) {
    stop = marks.indexOf(!marks[start], start);
    if (stop < 0) stop = letters.length;
    const words = letters.slice(start, stop).join("");
    paragraph.append(marks[start] ? element("mark", words) : words);
  }
  return paragraph;
}

function showMore() {
  for (const [review, isWanted] of waiting.splice(0, PAGE)) {
    const item = element("li", "");
    item.append(...review.texts.map((text) => marked(text, isWanted, review.texts.length > 1)), element("small", review.about));
    list.append(item);
  }
  more.hidden = !waiting.length;
}

async function show(title, matches, isWanted, count) {
  const found = (await (loading ??= load())).filter(matches);
  const size = `${found.length.toLocaleString("en")} review${found.length === 1 ? "" : "s"}`;
  waiting = found.map((review) => [review, isWanted]);
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("p").textContent =
    found.length < count ? `A sample: ${size} of ${count.toLocaleString("en")}. The judged file has them all.`
    : `${size}${isSample && count === undefined ? " in this file’s sample" : ""}${found.length > 1 ? ", the newest first" : ""}.`;
  list.replaceChildren();
  showMore();
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

// As `Reviews.select` does it.
function showSelection({ select, title, count }) {
  const [kind, topic, issue, first, stop, split, group, recent, isRated] = JSON.parse(select);
  const wanted = [kind, topic, issue];
  const hasMention = wanted.some((value) => value !== null);
  const isWanted = (mention) => hasMention && wanted.every((value, at) => value === null || value === mention[at]);
  const matches = (review) =>
    (hasMention ? review.texts.some((text) => text[2].some(isWanted)) : isRated ? review.isRated : review.isRead) &&
    (first === null || (review.period >= first && review.period < stop)) &&
    (split === null || review.groups[split] === group) &&
    (recent === null || review.recent === +recent);
  show(title, matches, isWanted, +count);
}

function find() {
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const words = fold(search.value.trim());
  const isId = /^review \d+$/.test(words);
  const matches = (review) => isId ? review.about.split(" · ").includes(words) : review.texts.some((text) => fold(text[1]).includes(words));
  if (words) show(`“${search.value.trim()}”`, matches, () => false);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const figure = target.closest("[data-select], [data-review]");
  if (figure) event.preventDefault();
  if (figure?.dataset.select) showSelection(figure.dataset);
  else if (figure) show("The whole review", (review) => review.place === +figure.dataset.review, () => true, 1);
  else if (target.matches("#search button")) find();
  else if (target === more) showMore();
  else if (target === dialog || target.matches(".close")) dialog.close();
});
search.addEventListener("keyup", ({ key }) => key === "Enter" && find());
