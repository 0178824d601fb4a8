// @ts-check
// The pages work without this file. It adds copy buttons, local times and live updates.

// The least time between two updates of a page.
const paceMillis = 1000;
// The server answers within 10 s even if nothing has changed.
const patienceMillis = 15000;

/** @type {Record<string, Intl.DateTimeFormat>} */
const formats = {
  minute: new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  second: new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" }),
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

/** Fetches for a live update. An answer that does not come counts as a failure. @param {string} address */
async function fetchLive(address) {
  const response = await fetch(address, { headers: { "Hookwell-Refresh": "1" }, signal: AbortSignal.timeout(patienceMillis) });
  if (response.redirected) location.reload(); // the session has ended
  if (!response.ok || response.redirected) throw new Error(response.statusText);
  return response.text();
}

// A device may have both a mouse and a touch screen, so what counts is which was used last.
let wasTouched = false;
document.addEventListener("pointerover", (event) => (wasTouched = event.pointerType === "touch"));

/** @param {Element} region */
function isInUse(region) {
  const selection = getSelection();
  const hasSelection = selection && !selection.isCollapsed && selection.containsNode(region, true);
  // A touch screen keeps the last place touched hovered, so only a real pointer holds a list still.
  const isUnderPointer = !wasTouched && (region.matches("[data-still]:hover") || region.querySelector("[data-still]:hover"));
  return hasSelection || isUnderPointer || region.querySelector(":focus-visible, dialog[open], #refusal");
}

/** Replaces the live regions that have changed, and reports whether the page is now up to date. */
async function refresh() {
  const fresh = new DOMParser().parseFromString(await fetchLive(location.href), "text/html");
  localiseTimes(fresh);
  // Each rendering gives its forms a new value, which is no change to show.
  const once = document.querySelector("[name=once]")?.getAttribute("value") ?? "";
  for (const field of fresh.querySelectorAll("[name=once]")) field.setAttribute("value", once);
  // Nor is what the reader has opened or closed.
  for (const part of document.querySelectorAll("details[id]")) fresh.getElementById(part.id)?.toggleAttribute("open", part.hasAttribute("open"));
  const regions = [...document.querySelectorAll("[data-live]")];
  if (fresh.querySelectorAll("[data-live]").length > regions.length) location.reload(); // the first package has come
  const changed = regions.filter((region) => fresh.getElementById(region.id)?.isEqualNode(region) === false);
  // A region that grows moves those below it, so none changes while any is in use.
  if (changed.length > 0 && regions.some(isInUse)) return false;
  for (const region of changed) region.replaceWith(fresh.getElementById(region.id) ?? region);
  return true;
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
  // The position in the log up to which the page is known to be true. With 0, the next update does not wait.
  let position = 0;
  toggle?.addEventListener("click", () => {
    paused = !paused;
    position = 0;
    show(paused ? "Paused" : "Live");
  });
  const update = async () => {
    const next = Number(await fetchLive(`/account/changes?after=${position}`));
    const isUpToDate = !paused && (await refresh());
    position = isUpToDate ? next : 0;
    return isUpToDate ? "Live" : "Held";
  };
  const follow = async () => {
    if (!paused && !document.hidden) {
      const state = await update().catch(() => ((position = 0), "Offline"));
      if (!paused) show(state);
    }
    if (document.querySelector("[data-live]")) setTimeout(follow, paceMillis);
    else if (toggle) toggle.hidden = true;
  };
  show("Live");
  setTimeout(follow, paceMillis);
}

/** Opens and closes dialogs in browsers whose buttons do not know the command attribute. @param {MouseEvent} event */
function runCommand(event) {
  const button = event.target instanceof Element ? event.target.closest("button[commandfor]") : null;
  const dialog = document.getElementById(button?.getAttribute("commandfor") ?? "");
  if (!(dialog instanceof HTMLDialogElement)) return;
  if (button?.getAttribute("command") === "close") dialog.close();
  else if (!dialog.open) dialog.showModal();
}

/** The second half of a double click may land on the next page, or on a dialog that the first half opened. @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")?.form) event.preventDefault();
}

/** The server opens the dialog of a refused form, but cannot make it modal. */
function reopenRefusedDialog() {
  const dialog = document.getElementById("refusal")?.closest("dialog");
  dialog?.close();
  dialog?.parentElement?.scrollIntoView({ block: "center" });
  dialog?.showModal();
}

if (!("command" in HTMLButtonElement.prototype)) document.addEventListener("click", runCommand);
document.addEventListener("click", ignoreSecondClick, { capture: true });
// A page that the browser has kept for its Back button shows an old state, and its forms may have been sent.
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.cookie = `hookwell_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
reopenRefusedDialog();
localiseTimes(document);
for (const button of document.querySelectorAll("button")) {
  if (button.dataset.copy) enableCopy(button);
}
if (document.querySelector("[data-live]") && !new URLSearchParams(location.search).has("cursor")) {
  keepLive(document.querySelector("button[data-live-switch]"));
}
