// What is typed into a form stays in this browser until it is saved, so that no restart or closed tab loses it.
// Drafts go when their form is saved or cancelled, on signing out, after a forget, and after a week.

const PREFIX = "draft ";
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
const NOT_KEPT = ["csrf", "once", "asked", "again"];

const owner = document.body.dataset.owner;
const keyOf = (form) => PREFIX + JSON.stringify([owner, form.dataset.draft]);
const allKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
const read = (key) => JSON.parse(localStorage.getItem(key));
const dropAll = () => allKeys().forEach((key) => localStorage.removeItem(key));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function store(form) {
  const fields = [...form.elements].filter((field) => field.name && field.type !== "radio" && !NOT_KEPT.includes(field.name));
  const values = Object.fromEntries(fields.map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]));
  const url = "wasSent" in form.dataset ? read(keyOf(form))?.url : location.href;
  try {
    localStorage.setItem(keyOf(form), JSON.stringify({ owner, url, values, at: Date.now(), once: form.elements.once.value }));
  } catch {
    form.querySelector(".too-long") ?? form.prepend(
      element("p", { className: "notice too-long" }, "This text is too long for your browser to keep a draft of it. Save it soon."));
  }
}

function restore(form) {
  const draft = read(keyOf(form));
  const isUnchanged = (name) => !form.elements[name] || draft.values[name] === form.elements[name].value;
  if (!draft || "wasSent" in form.dataset || ["text", "header", "title"].every(isUnchanged)) return;
  for (const [name, value] of Object.entries(draft.values)) {
    const field = form.elements[name];
    if (field) field[field.type === "checkbox" ? "checked" : "value"] = value;
  }
  const discard = element("button", { type: "button" }, "Discard it");
  discard.addEventListener("click", () => {
    localStorage.removeItem(keyOf(form));
    location.reload();
  });
  form.prepend(element("p", { className: "notice row", role: "status" }, "This is text that you had not saved.", discard));
}

function listDrafts(list) {
  for (const key of allKeys()) {
    const draft = read(key);
    if (draft.owner !== owner || !draft.values.text) continue;
    const discard = element("button", { type: "button" }, "Discard it");
    const goOn = draft.url ? [element("a", { href: draft.url, className: "button" }, "Go on with it")] : [];
    const notice = element("details", { className: "notice" },
      element("summary", {}, "You have text that is not saved"),
      element("p", { className: "text" }, draft.values.text),
      element("p", { className: "row" }, ...goOn, discard));
    discard.addEventListener("click", () => {
      localStorage.removeItem(key);
      notice.remove();
    });
    list.append(notice);
  }
}

export function keepDrafts() {
  if (document.querySelector("[data-forgotten]")) dropAll();
  document.querySelector("[data-signs-out]")?.addEventListener("submit", dropAll);
  for (const key of allKeys()) {
    const draft = read(key);
    if (draft.once === document.body.dataset.saved || Date.now() - draft.at > KEPT_MS) localStorage.removeItem(key);
  }
  for (const form of document.querySelectorAll("form[data-draft]")) {
    restore(form);
    form.addEventListener("input", () => store(form));
    form.addEventListener("submit", () => store(form));
    form.querySelector("[data-discards]")?.addEventListener("click", () => localStorage.removeItem(keyOf(form)));
  }
  const list = document.getElementById("drafts");
  if (list) listDrafts(list);
}
