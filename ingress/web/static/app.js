// @ts-check
// The pages work without this file. It adds copy buttons, local times and live updates.

// The least time between two updates of a page.
const paceMillis = 1000;

/** @type {Record<string, Intl.DateTimeFormat>} */
const formats = {
  minute: new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  second: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" }),
};

/** @param {ParentNode} root */
function localiseTimes(root) {
  for (const element of root.querySelectorAll("[data-local]")) {
    const time = new Date(element.getAttribute("datetime") ?? element.getAttribute("data-time") ?? "");
    element.textContent = formats[element.getAttribute("data-local") ?? "second"].format(time);
    element.setAttribute("title", time.toISOString());
  }
}

/** @param {HTMLButtonElement} button */
function enableCopy(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) return;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // Browsers offer the clipboard only over HTTPS and on localhost.
      getSelection()?.selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

/** Replaces each live region that has changed, unless the reader is using it. */
async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(fresh);
  const regions = document.querySelectorAll("[data-live]");
  if (fresh.querySelectorAll("[data-live]").length > regions.length) return location.reload(); // the first package has come
  const selection = getSelection();
  for (const region of regions) {
    const next = fresh.getElementById(region.id);
    const inUse = region.querySelector(":focus-visible, :popover-open") || (selection && !selection.isCollapsed && selection.containsNode(region, true));
    if (next && !inUse && !next.isEqualNode(region)) region.replaceWith(next);
  }
}

/** @param {HTMLButtonElement | null} toggle */
function keepLive(toggle) {
  let paused = false;
  /** @param {string} state */
  const show = (state) => {
    if (!toggle) return;
    toggle.hidden = false;
    toggle.textContent = state;
    toggle.ariaPressed = String(state === "Live");
  };
  toggle?.addEventListener("click", () => {
    paused = !paused;
    show(paused ? "Paused" : "Live");
  });
  let position = 0;
  const update = async () => {
    const next = Number(await (await fetch(`/account/changes?after=${position}`)).text());
    if (paused) return;
    await refresh();
    position = next;
  };
  const follow = async () => {
    if (!paused && !document.hidden) {
      const state = await update().then(() => "Live", () => "Offline");
      if (!paused) show(state);
    }
    if (document.querySelector("[data-live]")) setTimeout(follow, paceMillis);
  };
  show("Live");
  setTimeout(follow, paceMillis);
}

localiseTimes(document);
for (const button of document.querySelectorAll("button")) {
  if (button.dataset.copy) enableCopy(button);
}
if (document.querySelector("[data-live]") && !new URLSearchParams(location.search).has("cursor")) {
  keepLive(document.querySelector("button[data-live-switch]"));
}
