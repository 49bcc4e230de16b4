// A click on a bar or a cell lists the reviews behind it. Their words only ever become text nodes.
const PAGE = 50;
const dialog = document.getElementById("reviews");
const list = dialog.querySelector("ol");
const more = dialog.querySelector(".more");
let quotes;
let waiting = [];

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function showMore() {
  for (const [before, mention, after, row, rating] of waiting.splice(0, PAGE)) {
    const quote = element("div", before);
    quote.dir = "auto";
    quote.append(element("mark", mention), after);
    const item = element("li", "");
    item.append(quote, element("small", `row ${row.toLocaleString("en")}${rating === null ? "" : `, rated ${rating}`}`));
    list.append(item);
  }
  more.hidden = !waiting.length;
}

function show({ topic, label, split, place, count, title }) {
  quotes ??= JSON.parse(document.getElementById("quotes").textContent);
  waiting = quotes.filter(
    (quote) => quote[5] === +topic && quote[6] === +label && (split === undefined || quote[7 + +split] === +place),
  );
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("p").textContent =
    waiting.length < +count
      ? `The clearest ${waiting.length} of ${(+count).toLocaleString("en")} reviews. The judged file has them all.`
      : `${count} review${+count === 1 ? "" : "s"}, the clearest first.`;
  list.replaceChildren();
  showMore();
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-topic]");
  if (button) show(button.dataset);
  else if (target === more) showMore();
  else if (target === dialog || target.matches(".close")) dialog.close();
});
