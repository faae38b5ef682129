R"page(<!DOCTYPE html>
<!-- A view of the JSON report at its end. Text from the job enters the page only as text nodes. -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>MPI traffic</title>
<style>
  body { font: 14px/1.45 system-ui, sans-serif; color: #1c2530; background: #fff;
         max-width: 1240px; margin: 0 auto; padding: 16px 24px 48px; }
  h1 { font-size: 22px; margin: 8px 0 2px; overflow-wrap: anywhere; }
  h2 { font-size: 17px; margin: 32px 0 4px; padding-top: 12px; border-top: 1px solid #d8dee6; }
  h3 { font-size: 14px; margin: 16px 0 4px; }
  p { margin: 4px 0 8px; color: #4d5a69; }
  #partial { color: #9a3412; font-weight: 600; }
  label { margin-right: 16px; }
  select { font: inherit; }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
  th, td { padding: 3px 20px 3px 0; text-align: left; border-bottom: 1px solid #edf0f4; }
  th { color: #4d5a69; font-weight: 600; vertical-align: bottom; }
  td { white-space: pre-wrap; overflow-wrap: anywhere; max-width: 420px; }
  .number { text-align: right; }
  td.number { white-space: nowrap; }
  .scroll { max-height: 560px; overflow: auto; }
  .beside { display: flex; flex-wrap: wrap; gap: 0 32px; align-items: flex-start; }
  .bar { height: 13px; min-width: 1px; background: #2b6cb0; }
  .readout { min-height: 2.9em; max-width: 820px; color: #1c2530; overflow-wrap: anywhere; }
  canvas, svg { display: block; max-width: 100%; }
  svg text { font-size: 12px; fill: #4d5a69; }
  #legend span { display: inline-block; vertical-align: middle; margin-right: 6px; }
  #ramp { width: 240px; height: 12px; }
</style>

<h1 id="title"></h1>
<p id="summary"></p>
<p id="partial"></p>
<noscript>This page needs JavaScript to draw the report that it holds.</noscript>

<h2>Traffic</h2>
<p>Each message counts once. Time is summed over the ranks, so bandwidth is what one rank saw.</p>
<div class="scroll"><table id="traffic"></table></div>
<h3>By kind of memory</h3>
<table id="memory"></table>

<h2>Who sent to whom</h2>
<p><label>Show <select id="measure"><option>bytes<option>messages</select></label>
   <label>carried by <select id="pair-transport"></select></label></p>
<div class="beside">
  <div>
    <canvas id="heat" role="img" aria-label="Traffic from each rank to each other"></canvas>
    <p id="legend"><span id="least"></span><span id="ramp"></span><span id="most"></span>
       <span>logarithmic; white is none</span></p>
    <p id="pair" class="readout">Point at a cell to read it.</p>
  </div>
  <div>
    <h3>Busiest pairs</h3>
    <table id="busiest"></table>
    <div id="outside">
      <h3>With other jobs</h3>
      <div class="scroll"><table id="external"></table></div>
    </div>
  </div>
</div>

<h2>Message sizes</h2>
<p><label>Of <select id="size-operation"></select></label>
   <label>carried by <select id="size-transport"></select></label></p>
<table id="sizes"></table>

<h2>Queue peaks</h2>
<p><label>The most <select id="queue"></select></label></p>
<svg id="peaks" viewBox="0 0 1100 200" role="img" aria-label="The peak on each rank"></svg>
<table id="worst"></table>

<h2>Communicators</h2>
<p>Those of one name are taken together. A peak is the highest on any rank.</p>
<div class="scroll"><table id="communicators"></table></div>

<h2>Hosts</h2>
<div class="scroll"><table id="hosts"></table></div>

<script>
"use strict";
const $ = id => document.getElementById(id);
const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
const highest = values => values.reduce((a, b) => Math.max(a, b), 0);
const count = value => value.toLocaleString("en-US");
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

function scaled(value, step, units) {
  let index = 0;
  for (; value >= step && index < units.length - 1; ++index) value /= step;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[index]}`;
}
const bytes = value => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const time = seconds => scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
const rate = row => row.bytes && row.seconds
  ? scaled(row.bytes / row.seconds, 1000, ["B/s", "kB/s", "MB/s", "GB/s"]) : "–";
const transportOf = row => row.provider ? `${row.transport} (${row.provider})` : row.transport;
const queueName = key => key.replaceAll("_", " ");
const queueFigure = (key, value) => key.endsWith("bytes") ? bytes(value) : count(value);

function add(parent, name, ...children) {
  const element = document.createElementNS(parent.namespaceURI, name);
  element.append(...children);
  return parent.appendChild(element);
}

// The first `labels` columns hold words, and the others figures.
function fill(id, labels, headings, rows) {
  $(id).replaceChildren();
  [headings, ...rows].forEach((cells, index) => {
    const line = add($(id), "tr");
    cells.forEach((cell, column) => {
      add(line, index ? "td" : "th", cell).className = column < labels ? "" : "number";
    });
  });
}

function groups(rows, keyOf) {
  const found = new Map();
  for (const row of rows) {
    const key = JSON.stringify(keyOf(row));
    if (!found.has(key)) found.set(key, []);
    found.get(key).push(row);
  }
  return [...found.values()].map(members => ({
    key: keyOf(members[0]), members, messages: sum(members, "messages"),
    bytes: sum(members, "bytes"), seconds: sum(members, "seconds")}));
}

// Fills a menu, and gives the test for the rows that it selects.
function filter(id, everything, rows, nameOf) {
  for (const name of [everything, ...new Set(rows.map(nameOf))]) add($(id), "option", name);
  return row => $(id).selectedIndex === 0 || $(id).value === nameOf(row);
}

function redrawOn(ids, draw) {
  for (const id of ids) $(id).onchange = draw;
  draw();
}

// The distance between labelled ranks: a power of two that gives at most 16 labels.
const tickStep = ranks => 2 ** Math.max(0, Math.ceil(Math.log2(ranks / 16)));

function showTraffic({job, traffic, ranks}) {
  document.title = $("title").textContent = `MPI traffic of ${job.program}`;
  $("summary").textContent = `${job.spawned ? "Spawned job" : "Job"} ${job.id}: ` +
    `${plural(job.size, "rank")}, ${plural(sum(traffic, "messages"), "message")} and ` +
    `${bytes(sum(traffic, "bytes"))} in ${time(job.seconds)}, from ` +
    new Date(job.start * 1000).toLocaleString();
  if (job.partial) {
    $("partial").textContent = "Partial: the job did not finish, and this is its traffic so far. ";
  }
  if (ranks.length < job.size) {
    $("partial").textContent +=
      `Only ${plural(ranks.length, "rank")} kept statistics. Messages to the others are left out.`;
  }
  const table = (id, headings, keyOf) => fill(
    id, headings.length, [...headings, "messages", "bytes", "time", "bandwidth"],
    groups(traffic, keyOf).map(
      row => [...row.key, count(row.messages), bytes(row.bytes), time(row.seconds), rate(row)]));
  table("traffic", ["operation", "transport", "protocol"],
        row => [row.operation, transportOf(row), row.protocol]);
  table("memory", ["sender's", "receiver's"], row => [row.send_memory, row.receive_memory]);
}

const RAMP = [[240, 205, 70], [110, 190, 120], [38, 150, 170], [44, 84, 160], [36, 18, 84]];
function colour(share) {
  const place = share * (RAMP.length - 1);
  const index = Math.min(Math.floor(place), RAMP.length - 2);
  const mix = (low, channel) => low + (RAMP[index + 1][channel] - low) * (place - index);
  return `rgb(${RAMP[index].map(mix).map(Math.round)})`;
}

function showPairs({job, pairs, external_pairs: external, ranks}) {
  // Beyond 384 ranks a cell stands for a block of them, so that it stays visible.
  const block = 2 ** Math.max(0, Math.ceil(Math.log2(job.size / 384)));
  const side = Math.ceil(job.size / block);
  const cell = Math.min(96, Math.floor(768 / side));
  const margin = 56;
  const extent = margin + side * cell + 12;
  const canvas = $("heat");
  const density = Math.ceil(devicePixelRatio);
  canvas.width = canvas.height = extent * density;
  canvas.style.width = `${extent}px`;
  const pen = canvas.getContext("2d");
  const chosen = filter("pair-transport", "any transport", pairs, transportOf);
  let cells;

  function drawAxes() {
    pen.strokeStyle = "#9aa5b1";
    pen.strokeRect(margin - 0.5, margin - 0.5, side * cell + 1, side * cell + 1);
    pen.fillStyle = "#4d5a69";
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (let rank = 0; rank < job.size; rank += tickStep(job.size)) {
      const place = margin + Math.floor((rank / block + 0.5) * cell);
      pen.fillRect(place, margin - 5, 1, 4);
      pen.fillRect(margin - 5, place, 4, 1);
      pen.textAlign = "right";
      pen.fillText(rank, margin - 8, place);
      pen.textAlign = "center";
      pen.fillText(rank, place, margin - 14);
    }
    pen.fillText("to rank", margin + side * cell / 2, 18);
    pen.rotate(-Math.PI / 2);
    pen.fillText("from rank", -margin - side * cell / 2, 9);
  }

  redrawOn(["measure", "pair-transport"], () => {
    const measure = $("measure").value;
    const shown = pairs.filter(chosen);
    const blocks = groups(shown, pair => [pair.from, pair.to].map(r => Math.floor(r / block)));
    cells = new Map(blocks.map(each => [String(each.key), each]));
    const most = highest(blocks.map(each => each[measure]));
    const least = blocks.reduce((low, each) => Math.min(low, each[measure] || low), most);
    pen.setTransform(density, 0, 0, density, 0, 0);
    pen.clearRect(0, 0, extent, extent);
    const gap = cell >= 12 ? 1 : 0;
    for (const {key: [from, to], [measure]: value} of blocks) {
      const share = most > least ? Math.log(value / least) / Math.log(most / least) : 1;
      pen.fillStyle = colour(value ? share : 0);
      pen.fillRect(margin + to * cell, margin + from * cell, cell - gap, cell - gap);
    }
    drawAxes();
    const figure = measure === "bytes" ? bytes : count;
    $("least").textContent = figure(least);
    $("most").textContent = figure(most);
    const busiest = groups(shown, pair => [pair.from, pair.to])
      .sort((a, b) => b[measure] - a[measure]).slice(0, 20);
    fill("busiest", 0, ["from", "to", "messages", "bytes"],
         busiest.map(pair => [...pair.key, count(pair.messages), bytes(pair.bytes)]));
  });

  const hosts = new Map(ranks.map(rank => [rank.rank, rank.host]));
  const named = index => block > 1
    ? `ranks ${index * block} to ${Math.min(job.size, (index + 1) * block) - 1}`
    : `rank ${index}${hosts.has(index) ? ` on ${hosts.get(index)}` : ""}`;
  canvas.onpointermove = canvas.onpointerdown = event => {
    const at = [event.offsetY, event.offsetX].map(
      offset => Math.floor((offset * extent / canvas.clientWidth - margin) / cell));
    if (at.some(index => index < 0 || index >= side)) return;
    const found = cells.get(String(at));
    $("pair").textContent = `From ${named(at[0])} to ${named(at[1])}: ` + (found
      ? `${plural(found.messages, "message")}, ${bytes(found.bytes)}, by ` +
        [...new Set(found.members.map(transportOf))].join(", ")
      : "nothing");
  };
  $("ramp").style.background = `linear-gradient(to right, ${RAMP.map(stop => `rgb(${stop})`)})`;

  const where = (id, rank) => id === job.id ? rank : `${rank} of ${id}`;
  $("outside").hidden = external.length === 0;
  fill("external", 2, ["from", "to", "messages", "bytes"],
       groups(external, pair => [where(pair.from_job, pair.from), where(pair.to_job, pair.to)])
         .map(pair => [...pair.key, count(pair.messages), bytes(pair.bytes)]));
}

function showSizes({traffic}) {
  const ofOperation = filter("size-operation", "any operation", traffic, row => row.operation);
  const ofTransport = filter("size-transport", "any transport", traffic, transportOf);
  redrawOn(["size-operation", "size-transport"], () => {
    const classes = groups(traffic.filter(ofOperation).filter(ofTransport).flatMap(r => r.sizes),
                           size => size.min_bytes).sort((a, b) => a.key - b.key);
    const bar = (size, measure) => {
      const element = document.createElement("div");
      element.className = "bar";
      const most = highest(classes.map(each => each[measure])) || 1;
      element.style.width = `${300 * size[measure] / most}px`;
      return element;
    };
    fill("sizes", 1, ["size", "messages", "", "bytes", ""], classes.map(size => [
      size.key < 2 ? bytes(size.key) : `${bytes(size.key)} to under ${bytes(2 * size.key)}`,
      count(size.messages), bar(size, "messages"), bytes(size.bytes), bar(size, "bytes")]));
  });
}

function showQueues({job, ranks, communicators}) {
  const queues = Object.keys(ranks[0].queue_peaks);
  const draw = (name, attributes, ...children) => {
    const element = add($("peaks"), name, ...children);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  };
  for (const queue of queues) add($("queue"), "option", queueName(queue));
  $("queue").value = queueName("unexpected_messages");
  redrawOn(["queue"], () => {
    const queue = queues[$("queue").selectedIndex];
    const most = highest(ranks.map(rank => rank.queue_peaks[queue]));
    const [left, top, base] = [72, 12, 162];
    const width = Math.min(64, 1024 / job.size);
    $("peaks").replaceChildren();
    for (const [y, value] of most ? [[base, 0], [top, most]] : [[base, 0]]) {
      draw("line", {x1: left, x2: left + width * job.size, y1: y, y2: y, stroke: "#c5cdd7"});
      draw("text", {x: left - 8, y: y + 4, "text-anchor": "end"}, queueFigure(queue, value));
    }
    for (const {rank, host, queue_peaks: {[queue]: peak}} of ranks) {
      const height = peak && Math.max(1, (base - top) * peak / most);
      add(draw("rect", {x: left + (rank + 0.1) * width, y: base - height, height,
                        width: Math.max(1, 0.8 * width), fill: "#2b6cb0"}),
          "title", `rank ${rank} on ${host}: ${queueFigure(queue, peak)}`);
    }
    for (let rank = 0; rank < job.size; rank += tickStep(job.size)) {
      draw("text", {x: left + (rank + 0.5) * width, y: base + 16, "text-anchor": "middle"}, rank);
    }
    draw("text", {x: left + width * job.size / 2, y: base + 33, "text-anchor": "middle"}, "rank");
  });

  fill("worst", 1, ["queue", "highest peak", "on rank"], queues.map(queue => {
    const worst = ranks.reduce((a, b) => b.queue_peaks[queue] > a.queue_peaks[queue] ? b : a);
    const peak = worst.queue_peaks[queue];
    return [queueName(queue), queueFigure(queue, peak), peak ? worst.rank : "–"];
  }));
  fill("communicators", 1, ["name", "messages", "bytes", ...queues.map(queueName)],
       communicators.map(each => [
         each.name || "(no name)", count(each.messages), bytes(each.bytes),
         ...queues.map(queue => queueFigure(queue, each.queue_peaks[queue]))]));
}

function showHosts({ranks}) {
  const runs = members => members.map(({rank}, index) => {
    const follows = members[index - 1]?.rank === rank - 1;
    if (!follows) return `${index ? ", " : ""}${rank}`;
    return members[index + 1]?.rank === rank + 1 ? "" : `–${rank}`;
  }).join("");
  const total = (members, side) => bytes(sum(members.flatMap(rank => rank[side]), "bytes"));
  fill("hosts", 2, ["host", "ranks", "sent", "received"], groups(ranks, rank => rank.host).map(
    ({key, members}) => [key, runs(members), total(members, "sent"), total(members, "received")]));
}

addEventListener("DOMContentLoaded", () => {
  const report = JSON.parse($("report").textContent);
  for (const show of [showTraffic, showPairs, showSizes, showQueues, showHosts]) show(report);
});
</script>
<script id="report" type="application/json">
)page"
