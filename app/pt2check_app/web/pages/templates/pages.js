"use strict";

// Under a prefix, the front page's relative links need the slash that people leave out.
if ("top" in document.body.dataset && !location.pathname.endsWith("/")) location.replace(`${location.pathname}/`);

// Follows a recheck until it is done. A server that is restarting answers again later, so a failure only waits.
async function follow() {
  while (document.querySelector("[data-unfinished]")) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const response = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => null);
    if (!response || response.status >= 500) continue;
    const page = new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
    const progress = page.querySelector("[data-unfinished]");
    if (!progress) return location.reload();
    document.querySelector("[data-unfinished]").replaceWith(progress);
  }
}
follow();

// A report's filter is in the part of the address that the server never sees, and must survive signing in.
const signIn = document.getElementById("sign-in");
if (signIn) signIn.action += location.hash;

// A browser would leave the page for a dropped file.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
