import { bars, columns, interval } from "./charts.js";
import { $, h, offer, update } from "./dom.js";
import { ask } from "./server.js";
import { moment, number, percent, plural, spaced } from "./words.js";

const ACTIONS = { pass: "Passed", flag: "Flagged", block: "Blocked", unreadable: "Unreadable" };
const ERRORS = {
  false_positive: ["False positives", "of harmless records"],
  miss: ["Misses", "of injections"],
  false_block: ["Wrong blocks", "of blocks"],
};
const SLOTS = 45;
const QUALITY_MILLISECONDS = 5000;

const choice = $("overview-pipeline");
choice.add(new Option("All pipelines", ""));
choice.addEventListener("change", draw);

// The latest statuses, the oldest first.
const statuses = [];
let quality = null;
let qualityAt = 0;

const isChosen = (pipeline) => !choice.value || pipeline === choice.value;
const chosen = (byPipeline) => Object.entries(byPipeline).filter(([name]) => isChosen(name));
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);
const note = (...text) => h("p.soft.note", text);

function queueLink(text, filters) {
  const given = Object.entries({ pipeline: choice.value, ...filters }).filter(([, value]) => value);
  return h("a", { href: `#queue?${new URLSearchParams(given)}` }, text);
}

function total(status, kind) {
  const totals = Object.create(null);
  for (const [, counts] of chosen(status.traffic)) {
    for (const [name, count] of Object.entries(counts[kind]))
      totals[name] = (totals[name] ?? 0) + count;
  }
  return totals;
}

function tile(action, totals) {
  const counts = totals.map((each) => each[action] ?? 0);
  const rates = counts
    .slice(1)
    .map(
      (count, n) =>
        (Math.max(count - counts[n], 0) * 1000) /
        Math.max(statuses[n + 1].now - statuses[n].now, 1),
    );
  const perSecond = (rate) => `${number(Number(rate.toPrecision(2)))}/s`;
  const all = sum(totals.at(-1));
  return h(
    `section.card.tile.${action}`,
    h("h2", ACTIONS[action]),
    h("p", h("b", number(counts.at(-1))), all > 0 && h("span.soft", percent(counts.at(-1) / all))),
    columns(rates, SLOTS),
    h(
      "div.axis",
      h("span", `peak ${perSecond(Math.max(0, ...rates))}`),
      h("span", `now ${perSecond(rates.at(-1) ?? 0)}`),
    ),
  );
}

function spike(alert) {
  const listed = (links) => links.map((link, n) => [n > 0 && ", ", link]);
  const isFlags = alert.kind === "mostly_flagged";
  // A record that was only flagged is in the queue only if it was drawn.
  const among = { pipeline: alert.pipeline, ...(isFlags && { drawn: 1 }) };
  const link = (text, filters) => queueLink(text, { ...among, ...filters });
  const reasons = Object.keys(alert.reasons).map((group) => link(spaced(group), { group }));
  const tenants = Object.keys(alert.tenants ?? {}).map((tenant) => link(tenant, { tenant }));
  const review = isFlags
    ? link("Review a sample", { group: Object.keys(alert.reasons)[0] })
    : link("Review them", { hours: 1 });
  return h(
    isFlags ? "section.card.spike.mostly-flagged" : "section.card.spike",
    h(
      "h2",
      `${alert.title} on ${alert.pipeline}`,
      h("small", `open since ${moment(alert.started_at)}`),
    ),
    h("p", `${alert.summary}. `, review),
    h(
      "p.soft",
      reasons.length > 0 && ["Mostly ", listed(reasons), ". "],
      tenants.length > 0 && [
        `From ${plural(alert.tenant_count, "tenant")}: `,
        listed(tenants),
        ".",
      ],
    ),
  );
}

function errors(status) {
  if (status.queue.state === "absent")
    return note("The estimates come from reviews, which need a broker.");
  if (!quality) return note("Loading…");
  const sections = chosen(quality.pipelines).map(([pipeline, { drawn, reviewed, estimates }]) => [
    h(
      "h3",
      pipeline,
      h("small", `${number(reviewed)} of ${number(drawn)} drawn items reviewed`),
      reviewed < drawn && queueLink("Review more", { pipeline, drawn: 1 }),
    ),
    h(
      "table.chart.rates",
      h(
        "tbody",
        Object.entries(ERRORS).map(([key, names]) =>
          interval(...names, estimates[key], "Unknown until more are reviewed"),
        ),
      ),
    ),
  ]);
  if (!sections.length)
    return note(
      "No estimate yet. Records are drawn at random as traffic flows, and your verdicts on those give the rates.",
    );
  return [
    sections,
    note(`From verdicts on randomly drawn items of the last ${plural(quality.hours, "hour")}.`),
  ];
}

function leaks(status) {
  const measured = chosen(status.traffic).filter(
    ([, { leak_rates }]) => leak_rates.canaries || leak_rates.audits,
  );
  const sections = measured.map(
    ([
      pipeline,
      {
        leak_rates: { canaries, audits },
      },
    ]) => [
      h("h3", pipeline),
      h(
        "table.chart.rates",
        h(
          "tbody",
          interval(
            "Canaries leaked",
            canaries && `of ${number(canaries.of)} planted`,
            canaries,
            "None planted yet",
          ),
          interval(
            "Suspected leaks",
            audits && `of ${number(audits.of)} audited`,
            audits,
            "None audited yet",
          ),
        ),
      ),
    ],
  );
  const recent = (quality?.leaks ?? []).filter((each) => isChosen(each.pipeline));
  return [
    sections.length
      ? sections
      : note("No estimate yet. This server has planted no canary and audited no published record."),
    recent.length > 0 && [
      h("h3", "Latest suspects"),
      h(
        "ul.plain",
        recent.map((each) => h("li", h("span.soft", moment(each.at)), " ", each.summary)),
      ),
    ],
  ];
}

function draw() {
  const status = statuses.at(-1);
  const totals = statuses.map((each) => total(each, "actions"));
  const hasQueue = status.queue.state !== "absent";
  const reason = (group) => (hasQueue ? queueLink(spaced(group), { group }) : spaced(group));
  const ranking = (counts, label, none) => (sum(counts) ? bars(counts, label) : note(none));
  const spikes = (quality?.spikes ?? []).filter((each) => isChosen(each.pipeline));
  const lag = sum(total(status, "lag"));
  const calm = [
    status.queue.state === "ready" && quality && "No alert is open. ",
    lag > 0 && `Not yet relayed: ${plural(lag, "record")}.`,
  ];
  update(
    $("tiles"),
    Object.keys(ACTIONS).map((action) => tile(action, totals)),
  );
  update($("spikes"), spikes.map(spike));
  update($("calm"), spikes.length ? calm[1] : calm);
  update($("reasons"), ranking(total(status, "reasons"), reason, "No sign of injection so far."));
  update($("masked"), ranking(total(status, "masked"), String, "Nothing masked so far."));
  update($("errors"), errors(status));
  update($("leaks"), leaks(status));
}

async function refresh(isDue) {
  draw();
  if (statuses.at(-1).queue.state === "absent") return;
  if (!isDue && Date.now() - qualityAt < QUALITY_MILLISECONDS) return;
  qualityAt = Date.now();
  // The next status says so if the server is away.
  quality = await ask("quality").catch(() => quality);
  offer(choice, Object.keys(quality?.pipelines ?? {}));
  draw();
}

export const enter = () => refresh(true);

export function hear(status) {
  const before = statuses.at(-1)?.queue;
  statuses.push(status);
  if (statuses.length > SLOTS + 1) statuses.shift();
  offer(choice, Object.keys(status.traffic));
  if (!$("overview").hidden)
    refresh(before.state !== status.queue.state || before.spikes !== status.queue.spikes);
}
