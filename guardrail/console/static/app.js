// Which view is shown, and the status that all of them live on.

import { $, update } from "./dom.js";
import * as overview from "./overview.js";
import * as playground from "./playground.js";
import * as queue from "./queue.js";
import { ask, hasToken, signIn, signOut } from "./server.js";
import { number, plural, sentence } from "./words.js";

const VIEWS = { overview, queue, playground };
const POLL_MILLISECONDS = 2000;
const STATES = { ready: "Live", loading: "Loading", away: "Broker away", absent: "No broker" };

let status = null;
let timer;

function place() {
  const [name, query] = location.hash.slice(1).split("?");
  return [Object.hasOwn(VIEWS, name) ? name : "overview", new URLSearchParams(query)];
}

function route() {
  const [current, query] = place();
  for (const name of Object.keys(VIEWS)) {
    $(name).hidden = !status || name !== current;
    $(`to-${name}`).ariaCurrent = name === current ? "page" : null;
  }
  document.title = `${$(current).querySelector("h1").textContent} · Guardrail`;
  if (status) VIEWS[current].enter(query);
}

function announce(state, label, text) {
  $("pulse").className = `pulse ${state}`;
  update($("pulse"), label);
  $("banner").className = `banner ${state}`;
  $("banner").hidden = !text;
  update($("banner"), text);
}

function showState({ state, problem, read, skipped, open, spikes }) {
  const texts = {
    loading: `Reading the topics: ${plural(read ?? 0, "record")} so far. The queue and the estimates are not complete yet.`,
    away: `${sentence(problem || "no answer")} The queue may be out of date, and takes no verdicts until the broker is back.`,
    ready:
      skipped &&
      `Left out: ${plural(skipped, "record")} in a format that this version does not know.`,
  };
  announce(state, STATES[state], texts[state] || "");
  $("open-count").hidden = !open;
  $("spike-count").hidden = !spikes;
  update($("open-count"), number(open ?? 0));
  update($("spike-count"), plural(spikes ?? 0, "alert"));
}

function askForToken() {
  update($("token-problem"), hasToken() && "That is not the review token.");
  signOut();
  status = null;
  route();
  announce("absent", "", "");
  $("sign-in").hidden = false;
  $("token").focus();
}

async function poll() {
  const isFirst = !status;
  try {
    if (isFirst || !document.hidden) {
      status = await ask("status");
      $("sign-in").hidden = true;
      $("sign-out").hidden = !hasToken();
      showState(status.queue);
      for (const view of Object.values(VIEWS)) view.hear(status);
      if (isFirst) route();
    }
  } catch (error) {
    if (error.cause === "unauthorised") return askForToken();
    announce("away", "Offline", `${sentence(error.message)} Trying again.`);
  }
  clearTimeout(timer);
  timer = setTimeout(poll, status?.queue.state === "loading" ? 500 : POLL_MILLISECONDS);
}

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header can hold nothing else, and neither can a token.
  signIn(
    $("token")
      .value.trim()
      .replace(/[^!-~]/g, "?"),
  );
  $("token").value = "";
  poll();
});
$("sign-out").addEventListener("click", () => {
  signOut();
  location.reload();
});

$("who").value = localStorage.getItem("guardrail.who") ?? "";
$("who").addEventListener("input", () => localStorage.setItem("guardrail.who", $("who").value));
$("keys-on").checked = localStorage.getItem("guardrail.keys") !== "false";
$("keys-on").addEventListener("change", () =>
  localStorage.setItem("guardrail.keys", $("keys-on").checked),
);
$("show-keys").addEventListener("click", () => $("keys").showModal());

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.matches("#queue input"))) {
      event.preventDefault();
      event.target.blur();
    }
  } else if (event.key === "?" && $("keys-on").checked) {
    $("keys").showModal();
  } else if (!$("queue").hidden && $("keys-on").checked) {
    queue.press(event);
  }
});

addEventListener("hashchange", route);
poll();
