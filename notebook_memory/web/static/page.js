"use strict";

// Search as you type. Without this script the form still works.
const form = document.getElementById("search");
let running;
let timer;

async function search() {
  running?.abort();
  running = new AbortController();
  const query = new URLSearchParams(new FormData(form));
  const hits = document.getElementById("hits");
  try {
    const response = await fetch(`/search?${query}&part=hits`, { signal: running.signal });
    const html = await response.text();
    // The server has escaped all text in it.
    if (response.ok) hits.innerHTML = html;
    else hits.textContent = new DOMParser().parseFromString(html, "text/html").querySelector("main p").textContent;
    history.replaceState(null, "", `/search?${query}`);
  } catch (error) {
    if (error.name !== "AbortError") hits.textContent = "The server does not answer. Is it still running?";
  }
}

form?.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, 80);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  if (form) form.elements.q.focus();
  else location.assign("/search");
});
