// Every page works without these scripts. They add search as you type, shortcuts, drafts and a guard on double clicks.
import { keepDrafts } from "./drafts.js";
import { searchAsYouType } from "./search.js";

const DOUBLE_CLICK_MS = 400;
const SAME_SPOT_PIXELS = 8;

// The second click of a double click may land on the next page, where another button has taken the first one's place.
function ignoreSecondClicks() {
  const control = "form[method=post] button, button[form], .controls a";
  document.addEventListener("click", (event) => {
    if (!event.detail || !event.target.closest("a, button")) return;
    const last = JSON.parse(sessionStorage.getItem("click"));
    const isSoon = last && (event.detail > 1 || Date.now() - last.at < DOUBLE_CLICK_MS);
    if (isSoon && Math.hypot(event.clientX - last.x, event.clientY - last.y) < SAME_SPOT_PIXELS) {
      event.preventDefault();
    } else if (event.target.closest(control)) {
      sessionStorage.setItem("click", JSON.stringify({ at: Date.now(), x: event.clientX, y: event.clientY }));
    } else {
      sessionStorage.removeItem("click");
    }
  }, true);
}

function addShortcuts() {
  document.addEventListener("keydown", (event) => {
    const isModified = event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && isModified && event.target.matches("textarea")) event.target.form.requestSubmit();
    if (event.target.closest("input, textarea, select")) return;
    if (event.key === "z" && isModified && !event.repeat) document.querySelector(".done form")?.requestSubmit();
    if (event.key !== "/" || isModified) return;
    event.preventDefault();
    const question = document.querySelector("#search [name=q]");
    if (question) question.focus();
    else location.assign("/search");
  });
}

function letMessageClose() {
  const close = document.querySelector(".done .close");
  if (!close) return;
  close.hidden = false;
  close.addEventListener("click", () => close.closest(".done").remove());
}

function foldOnPhones() {
  const narrow = matchMedia("(max-width: 44rem)");
  const fold = () => document.querySelector("[data-folds-on-phones]")?.toggleAttribute("open", !narrow.matches);
  narrow.addEventListener("change", fold);
  fold();
}

foldOnPhones();
addShortcuts();
letMessageClose();
searchAsYouType();
ignoreSecondClicks();
keepDrafts();
