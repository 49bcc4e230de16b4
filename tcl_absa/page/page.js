// Gradio runs this once, with the page's `element` and its `server`. The view is kept in the address, after "#".
const PART = 3_000_000;
const LABELS = { error: "Error: ", warning: "Warning: ", done: "Done. ", note: "" };
const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);
const root = element.querySelector("#tcl");
const main = make("div", { textContent: "Loading…" });
const floating = make("div", { id: "tcl-floating" });
const notices = make("div", { id: "notices" });
const job = make("div", { id: "progress", className: "notice", hidden: true });
const [stage, bar, stop] = [make("span", { role: "status" }), make("progress"), make("button", { textContent: "Cancel" })];
const question = make("dialog");
job.append(stage, stop, bar);
floating.append(job, notices, question);
root.append(main);
document.body.append(floating);
let queue = Promise.resolve();
let timer;

function notify({ level, words }) {
  const notice = make("p", { className: `notice ${level}-notice`, role: level === "error" ? "alert" : "status" });
  const close = make("button", { textContent: "×", ariaLabel: "Dismiss", onclick: () => notice.remove() });
  const text = make("span");
  text.append(make("b", { textContent: LABELS[level] }), words);
  notice.append(text, close);
  if (![...notices.children].some((each) => each.textContent === notice.textContent)) notices.append(notice);
}

function showJob(running) {
  job.hidden = !running;
  clearTimeout(timer);
  if (!running) return;
  stage.textContent = running.words;
  if (running.total) Object.assign(bar, { max: running.total, value: running.done });
  else bar.removeAttribute("value");
  timer = setTimeout(() => send({ action: "poll" }), 500);
}

function draw({ html, replaces, report, view }) {
  const address = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  if (replaces) {
    document.getElementById(replaces).outerHTML = html;
    return;
  }
  const focused = main.contains(document.activeElement) && document.activeElement.name;
  main.innerHTML = html;
  if (focused) main.querySelector(`[data-filters] [name="${focused}"]`)?.focus();
  if (report) main.querySelector("#report").srcdoc = report;
  history.replaceState(null, "", `#${address}`);
}

async function exchange(message) {
  const view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const answer = await server.ask({ token: window.tclToken, view, ...message }).catch(() => undefined);
  if (!answer?.view) {
    notify({ level: "warning", words: "The server does not answer. Your work is kept, and this page will try again." });
    clearTimeout(timer);
    timer = setTimeout(() => send({ action: "poll", isRetry: true }), 2000);
    return { failed: true };
  }
  if (message.isRetry) notices.replaceChildren();
  if (answer.html) draw(answer);
  answer.notices.forEach(notify);
  showJob(answer.job);
  return answer;
}

// One at a time, so that answers are drawn in the order of the clicks.
function send(message) {
  const mayTakeLong = !["poll", "change_draft"].includes(message.action);
  if (mayTakeLong) root.ariaBusy = "true";
  queue = queue.then(() => exchange(message)).catch((error) => (console.error(error), { failed: true }));
  return queue.finally(() => mayTakeLong && (root.ariaBusy = "false"));
}

async function upload(file) {
  notices.replaceChildren();
  for (let offset = 0; !offset || offset < file.size; offset += PART) {
    const address = await new Promise((resolve) => {
      const reader = Object.assign(new FileReader(), { onloadend: () => resolve(reader.result ?? "") });
      reader.readAsDataURL(file.slice(offset, offset + PART));
    });
    const part = address.split("base64,")[1] ?? "";
    if ((await send({ action: "upload", name: file.name, size: file.size, offset, part })).failed) return;
  }
}

async function download(name) {
  const parts = [];
  for (let offset = 0; offset !== null; ) {
    const answer = await send({ action: "download_part", offset });
    if (answer.failed) return;
    parts.push(Uint8Array.from(atob(answer.part), (letter) => letter.charCodeAt(0)));
    offset = answer.next;
  }
  const href = URL.createObjectURL(new Blob(parts));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

function confirmed(words) {
  const answer = (textContent, value) => make("button", { textContent, onclick: () => question.close(value) });
  question.replaceChildren(make("p", { textContent: words }), answer("No", ""), answer("Yes", "yes"));
  question.returnValue = "";
  question.showModal();
  return new Promise((resolve) => (question.onclose = () => resolve(question.returnValue)));
}

// A control sends its form's fields, its own value, and the data of all that holds it.
async function act(control, action) {
  const form = control.closest("form");
  const fields = form ? Object.fromEntries(new FormData(form)) : {};
  for (const { dataset } of form?.querySelectorAll("[data-list]") ?? []) fields[dataset.list] = new FormData(form).getAll(dataset.list);
  for (let holder = control; holder !== root; holder = holder.parentElement) Object.assign(fields, holder.dataset);
  if (control !== form) fields.value = control.value;
  if (control.dataset.confirm && !(await confirmed(control.dataset.confirm))) return;
  if (action !== "change_draft") notices.replaceChildren();
  const answer = await send({ action, fields });
  if (answer.download) download(answer.download);
}

function filter(form) {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of new FormData(form)) value ? view.set(name, value) : view.delete(name);
  view.delete("at");
  view.delete("issue");
  location.hash = view;
}

root.addEventListener("click", ({ target }) => {
  if (target.matches("button[data-action]")) act(target, target.dataset.action);
  else if (target.matches("a[href^='#']:not([data-stays])")) window.scrollTo(0, 0);
});
root.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if ("filters" in form.dataset) filter(form);
  else act(form, form.dataset.action);
});
root.addEventListener("keydown", (event) => {
  // In the fields of an upload, Enter only ends the typing.
  if (event.key === "Enter" && event.target.matches("[data-changes=change_draft] input")) {
    event.preventDefault();
    event.target.blur();
  }
});
root.addEventListener("change", ({ target }) => {
  if (target.type === "file" && target.files.length) upload(target.files[0]).then(() => (target.value = ""));
  else if (target.dataset.action) act(target, target.dataset.action);
  else if (target.form && "filters" in target.form.dataset) filter(target.form);
  else if (target.form?.dataset.changes && !("waits" in target.dataset)) act(target, target.form.dataset.changes);
});
root.addEventListener("pointerup", ({ target }) => {
  const words = getSelection().toString().trim();
  const field = words && target.closest(".review .text")?.closest(".review").querySelector("[name=words]");
  if (field) [field.value, field.closest("details").open] = [words, true];
});
stop.onclick = () => {
  stage.textContent = "Cancelling…";
  send({ action: "cancel" });
};
window.addEventListener("hashchange", () => {
  notices.replaceChildren();
  send({});
});
if (window.tclToken) send({});
else window.addEventListener("tcl-token", () => send({}), { once: true });
