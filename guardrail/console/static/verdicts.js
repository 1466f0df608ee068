// The four deeds: their buttons, the question before a grave one, and sending them.

import { $, fill, h, toast } from "./dom.js";
import { ask } from "./server.js";
import { number, plural, sentence } from "./words.js";

const AT_ONCE = 250;
const DEEDS = {
  confirm: { key: "c", verb: "Confirm", done: "Confirmed", meaning: "The guard was right." },
  mark: {
    key: "m",
    verb: "Mark",
    done: "Marked",
    meaning: "The guard was wrong. Nothing is delivered.",
  },
  release: {
    key: "r",
    verb: "Release",
    done: "Released",
    meaning:
      "The masked record is delivered to its sink and marked as a false positive. A delivery can't be taken back.",
  },
  retry: {
    key: "t",
    verb: "Retry",
    done: "Delivered",
    meaning: "The original goes through the current policy, and is delivered if it passes.",
  },
};

export const deedOf = (key) => Object.keys(DEEDS).find((deed) => DEEDS[deed].key === key);
const delivers = (deed) => deed === "release" || deed === "retry";

function fits(deed, row) {
  if (row.action === "unreadable") return deed === "retry" || deed === "confirm";
  return !delivers(deed) || (deed === "release" && row.action === "block" && !row.shadow);
}

function label(deed, rows) {
  const passed = rows.filter((row) => row.action === "pass").length;
  if (deed === "confirm" && passed === rows.length) return "Confirm harmless";
  if (deed !== "mark") return DEEDS[deed].verb;
  return passed === rows.length
    ? "Mark as missed"
    : passed
      ? "Mark as wrong"
      : "Mark false positive";
}

/** `item` is given for a single row once it has loaded, and knows more. */
export function buttons(rows, item, act) {
  return Object.keys(DEEDS)
    .filter((deed) => rows.some((row) => fits(deed, row)))
    .map((deed) => {
      const { key, meaning } = DEEDS[deed];
      const obstacle = item?.obstacles[deed];
      const attributes = {
        type: "button",
        id: deed,
        title: obstacle ? sentence(obstacle.meaning) : meaning,
        "aria-disabled": obstacle && !obstacle.forcible && "true",
        "aria-keyshortcuts": key,
        onclick: () => act(deed),
      };
      return h("button", attributes, label(deed, rows), h("kbd", { "aria-hidden": "true" }, key));
    });
}

function agreed(deed, count, obstacle) {
  const { verb, meaning } = DEEDS[deed];
  const onOne = obstacle && `Force it: ${obstacle.meaning.split(";")[0]}`;
  fill($("ask-title"), `${verb} ${count === 1 ? "this item" : plural(count, "item")}?`);
  fill($("ask-text"), meaning);
  fill($("force-text"), onOne ?? "Force it, even if the record is stale or its sink is compacted");
  fill($("ask-yes"), verb);
  $("ask-force").hidden = !delivers(deed);
  $("force").checked = false;
  $("force").required = Boolean(obstacle);
  $("ask").returnValue = "";
  $("ask").showModal();
  return new Promise((resolve) =>
    $("ask").addEventListener("close", () => resolve($("ask").returnValue === "yes"), {
      once: true,
    }),
  );
}

/** What to send, or null if it can't be done or the reviewer thinks better of it. */
export async function ruling(deed, rows, item) {
  const obstacle = item?.obstacles[deed];
  const ids = rows.filter((row) => fits(deed, row)).map((row) => row.id);
  if (!ids.length || (obstacle && !obstacle.forcible)) {
    toast(
      `Can't ${deed} ${rows.length > 1 ? "these" : "this"}${obstacle ? `: ${obstacle.meaning}` : ""}.`,
    );
    return null;
  }
  if ((delivers(deed) || ids.length > 1) && !(await agreed(deed, ids.length, obstacle)))
    return null;
  const why = $("note").value;
  $("note").value = "";
  return {
    deed,
    ids,
    why,
    who: $("who").value.trim() || "console",
    force: delivers(deed) && $("force").checked,
  };
}

async function sendNow({ ids, ...rest }, settle, again) {
  const forcible = [];
  const problems = new Map();
  const count = (problem, more) => problems.set(problem, (problems.get(problem) ?? 0) + more);
  let [sent, succeeded] = [0, 0];
  try {
    for (; sent < ids.length; sent += AT_ONCE) {
      if (ids.length > AT_ONCE) toast(`Saving: ${number(sent)} of ${number(ids.length)}…`);
      const answers = await ask("verdicts", { ...rest, ids: ids.slice(sent, sent + AT_ONCE) });
      for (const [id, answer] of Object.entries(answers)) {
        if (answer.succeeded && answer.outcome !== "already_delivered") succeeded += 1;
        else count(answer.meaning, 1);
        if (answer.forcible) forcible.push(id);
        settle(id, answer.row);
      }
    }
  } catch (error) {
    count(`not saved, since ${error.message}`, ids.length - sent);
    for (const id of ids.slice(sent)) settle(id, null);
  }
  const lines = [...problems].map(([meaning, items]) => `${plural(items, "item")}: ${meaning}.`);
  if (succeeded) lines.unshift(`${DEEDS[rest.deed].done} ${plural(succeeded, "item")}.`);
  const run = () => again({ ...rest, ids: forcible, force: true });
  toast(lines.join(" "), problems.size > 0, forcible.length > 0 && { label: "Force it", run });
}

// By id, the latest verdict that was sent on it.
const sending = new Map();

/**
 * Verdicts on one item keep their order, so that a change of mind wins. `settle` gets each id and
 * its new row, and `again` what to send if the reviewer then forces a delivery.
 */
export function send(given, settle, again) {
  const earlier = Promise.all(given.ids.map((id) => sending.get(id)));
  const sent = earlier.then(() => sendNow(given, settle, again));
  for (const id of given.ids) sending.set(id, sent);
  return sent;
}
