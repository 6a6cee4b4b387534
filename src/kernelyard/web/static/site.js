// Conveniences only: every page works without this file.
"use strict";

if (navigator.clipboard) {
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.hidden = false;
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(button.previousElementSibling.textContent);
        button.textContent = "Copied";
      } catch {
        button.textContent = "Blocked";
      }
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
  }
}

const search = document.querySelector("input[type=search]");
const choices = search.list;
let pending;

search.addEventListener("input", async () => {
  pending?.abort();
  pending = new AbortController();
  try {
    const query = new URLSearchParams({ q: search.value });
    const reply = await fetch(`/api/v1/suggest?${query}`, { signal: pending.signal });
    const { suggestions } = await reply.json();
    // A browser offers only the options that contain what was typed, so the label repeats it.
    const label = (one) => (one.query.includes(search.value) ? one.label : `${one.label} (for ${search.value})`);
    choices.replaceChildren(...suggestions.map((one) => new Option(label(one), one.query)));
  } catch {
    // Overtaken by the next keystroke, or offline. The form works all the same.
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    search.select();
  }
});
