// The review queue. It holds still: nothing moves under a reviewer who is about to press a key.

import { $, debounced, empty, fill, h, toast, update } from "./dom.js";
import * as filters from "./filters.js";
import { details, heading } from "./item.js";
import * as list from "./list.js";
import { ask } from "./server.js";
import { buttons, deedOf, ruling, send } from "./verdicts.js";
import { number, plural, sentence } from "./words.js";

const PAGE = 50;
const MOST_SELECTED = 10_000;

let status;
let wanted = {};
// For each page up to this one: the row that it starts after, and how many came before it.
let pages = [];
let rows = [];
let count = 0;
let cursor = 0;
let searches = 0;
let isComplete = false;
const selected = new Map();
const saving = new Set();
// By id: a promise of the item, which holds it in `item` once it is there.
const loaded = new Map();

const current = () => rows[cursor];
const targets = () => (selected.size ? [...selected.values()] : rows.slice(cursor, cursor + 1));
const inView = () => loaded.get(current()?.id)?.item;
const soleTarget = () => (selected.size ? undefined : inView());

function load(id) {
  if (!loaded.has(id)) {
    const loading = ask("item", { id });
    loading.then(
      (item) => (loading.item = item),
      () => loaded.delete(id),
    );
    loaded.set(id, loading);
  }
  return loaded.get(id);
}

function drawRows() {
  const { ahead } = pages.at(-1);
  list.drawRows({ rows, cursor, selected, saving, now: status.now }, { moveTo, tick });
  list.drawPlace({ ahead, shown: rows.length, count, isFirst: pages.length < 2, isComplete });
}

function drawDeeds() {
  const focused = $("buttons").contains(document.activeElement) && document.activeElement.id;
  $("deeds").hidden = !targets().length;
  fill($("buttons"), buttons(targets(), soleTarget(), act));
  const all = Math.min(pages.at(-1).ahead + count, MOST_SELECTED);
  $("selection").hidden = !selected.size;
  $("select-all").hidden = selected.size >= all;
  fill($("selected"), `${plural(selected.size, "item")} selected`);
  fill($("select-all"), `Select ${all < MOST_SELECTED ? "all" : "the newest"} ${number(all)}`);
  if (focused) $(focused)?.focus();
}

async function drawDetail() {
  const row = current();
  drawDeeds();
  if (!row) return fill($("detail"));
  if (!inView()) fill($("detail"), heading(row), h("p.note.soft", "Loading…"));
  const content = await load(row.id).then(
    (item) => details(item, row),
    (error) => empty("It can't be shown", sentence(error.message)),
  );
  if (row !== current()) return;
  fill($("detail"), heading(row), content).scrollTop = 0;
  $("detail").querySelector("mark")?.scrollIntoView({ block: "nearest" });
  drawDeeds();
  if (rows[cursor + 1]) load(rows[cursor + 1].id);
}

function draw() {
  drawRows();
  drawDetail();
}

function moveTo(index) {
  if (!rows[index]) return;
  cursor = index;
  draw();
  $("rows").children[cursor].scrollIntoView({ block: "nearest" });
}

function select(some, isOn) {
  for (const row of some) isOn ? selected.set(row.id, row) : selected.delete(row.id);
  drawRows();
  drawDeeds();
}

function tick(index, isRange) {
  const from = isRange ? cursor : index;
  if (index !== cursor) moveTo(index);
  select(
    rows.slice(Math.min(from, index), Math.max(from, index) + 1),
    !selected.has(rows[index].id),
  );
}

const tickPage = () => select(rows, !rows.some((row) => selected.has(row.id)));
const clearSelection = () => select([...selected.values()], false);
const after = (row) => [row.at, row.id];
const complain = (error) => toast(sentence(error.message), true);

async function selectAll() {
  const [mine, all] = [searches, []];
  try {
    let found;
    do {
      found = await ask("search", {
        ...wanted,
        after: all.length ? after(all.at(-1)) : pages[0].after,
        limit: 1000,
      });
      all.push(...found.rows);
    } while (found.count > found.rows.length && all.length < MOST_SELECTED);
    if (mine === searches) select(all, true);
  } catch (error) {
    complain(error);
  }
}

async function open(newPages) {
  const [mine, wasReady] = [++searches, status.queue.state === "ready"];
  const found = await ask("search", { ...wanted, after: newPages.at(-1).after, limit: PAGE }).catch(
    complain,
  );
  if (!found || mine !== searches) return;
  ({ rows, count } = found);
  [pages, cursor, isComplete] = [newPages, 0, wasReady];
  // What arrives from now on is announced, and joins neither the first page nor "select all".
  if (rows.length) pages[0].after ??= [rows[0].at + 1, " "];
  loaded.clear();
  draw();
  $("rows").scrollTop = 0;
}

function restart() {
  filters.remember();
  wanted = filters.search(status.now);
  selected.clear();
  $("newer").hidden = true;
  return open([{ ahead: 0 }]);
}

function turn(step) {
  if (step < 0 && pages.length > 1) open(pages.slice(0, -1));
  if (step > 0 && count > rows.length)
    open([...pages, { after: after(rows.at(-1)), ahead: pages.at(-1).ahead + rows.length }]);
}

async function act(deed) {
  if (!selected.size && !inView()) return;
  const given = await ruling(deed, targets(), soleTarget());
  if (!given) return;
  const isBulk = selected.size > 0;
  selected.clear();
  moveTo(isBulk ? cursor : Math.min(cursor + 1, rows.length - 1));
  await save(given);
}

function settle(id, fresh) {
  saving.delete(id);
  loaded.delete(id);
  if (fresh) rows = rows.map((row) => (row.id === id ? fresh : row));
}

async function save(given) {
  for (const id of given.ids) saving.add(id);
  drawRows();
  await send(given, settle, save);
  const isFinished =
    wanted.status === "open" && !selected.size && rows.every((row) => row.status !== "open");
  if (isFinished) return count > rows.length ? open(pages) : restart();
  drawRows();
  if (given.ids.includes(current()?.id)) drawDetail();
}

async function announceNewer() {
  const mine = searches;
  const found = await ask("search", { ...wanted, since: pages[0].after[0], limit: 0 }).catch(
    () => null,
  );
  if (!found || mine !== searches) return;
  $("newer").hidden = !found.count;
  update($("newer"), `Show ${number(found.count)} new`);
}

const KEYS = {
  j: () => (cursor + 1 < rows.length ? moveTo(cursor + 1) : turn(1)),
  k: () => moveTo(cursor - 1),
  n: () => turn(1),
  p: () => turn(-1),
  x: () => current() && tick(cursor, false),
  a: tickPage,
  u: restart,
  w: () => $("note").focus(),
  "/": () => $("filters").elements.text.focus(),
  Escape: clearSelection,
};

export function press(event) {
  const arrow = $("rows").contains(event.target) && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const [move, deed] = [KEYS[arrow || event.key], deedOf(event.key)];
  if (!pages.length || !(move || deed)) return;
  event.preventDefault();
  // A key that is held down must not judge what nobody has read.
  if (move) move();
  else if (!event.repeat) act(deed);
}

export function enter(query) {
  if (status.queue.state === "absent") return;
  filters.show(query);
  restart();
}

export function hear(news) {
  const before = status?.queue;
  status = news;
  const { state, choices, read } = status.queue;
  $("no-queue").hidden = state !== "absent";
  $("filters").hidden = $("split").hidden = state === "absent";
  filters.offerChoices(choices ?? {});
  if ($("queue").hidden || !pages.length || (read === before.read && state === before.state))
    return;
  const isUntouched = cursor === 0 && pages.length === 1 && !selected.size && !saving.size;
  if (!rows.length || (!isComplete && isUntouched && state === "ready")) restart();
  else announceNewer();
}

$("filters").addEventListener("input", debounced(restart, 120));
$("select-page").addEventListener("click", tickPage);
$("select-all").addEventListener("click", selectAll);
$("select-none").addEventListener("click", clearSelection);
$("newer").addEventListener("click", restart);
$("previous-page").addEventListener("click", () => turn(-1));
$("next-page").addEventListener("click", () => turn(1));
