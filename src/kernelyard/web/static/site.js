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
