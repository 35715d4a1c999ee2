const PAUSE_MS = 80;

export function searchAsYouType() {
  const form = document.getElementById("search");
  const hits = document.getElementById("hits");
  let running;
  let timer;

  async function search() {
    running?.abort();
    running = new AbortController();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    try {
      const response = await fetch(`/search?${query}&part=hits`, { signal: running.signal });
      const html = await response.text();
      history.replaceState(null, "", `/search?${query}`);
      if (response.status === 401) location.reload();
      else if (response.ok) hits.innerHTML = html; // the server has escaped all text in it
      else hits.textContent = new DOMParser().parseFromString(html, "text/html").querySelector("main p").textContent;
    } catch (error) {
      if (error.name !== "AbortError") hits.textContent = "The server does not answer. Try again in a moment.";
    }
  }

  form?.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  });
  if (form && form.elements.q.value !== form.elements.q.defaultValue) search(); // typed before this script had loaded
}
