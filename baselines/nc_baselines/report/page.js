// Draws the line charts, and shows the plant, the scenario and the agents that are chosen.
const COLOURS = ["#1c64b0", "#e07b1a", "#1f9d61", "#cc3b4e", "#8659c4", "#17a2b8", "#8c6239", "#d667b0", "#8a9a1b", "#55606c"];
const WIDTH = 620, LEFT = 48, RIGHT = 14, TOP = 8, BOTTOM = 34;
const unpacked = new Map();

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function add(parent, tag, attributes = {}, text = "") {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const node = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function scale(values, log, from, to, padding) {
  const warp = log ? Math.log10 : (value) => value;
  const warped = values.filter((value) => value !== null).map(warp).filter(Number.isFinite);
  let low = warped.reduce((a, b) => Math.min(a, b), warped[0] ?? 0);
  let high = warped.reduce((a, b) => Math.max(a, b), low);
  const margin = high - low > 1e-9 * Math.abs(high) ? (high - low) * padding : Math.abs(high) / 10 || 1;
  [low, high] = [low - margin, high + margin];
  const ticks = log && high - low > 0.8 ? decades(low, high) : log ? evenly(10 ** low, 10 ** high) : evenly(low, high);
  return { ticks, at: (value) => from + ((warp(value) - low) / (high - low)) * (to - from) };
}

function evenly(low, high) {
  const rough = (high - low) / 6, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function decades(low, high) {
  const ticks = [], stride = Math.ceil((high - low) / 8);
  for (let power = Math.floor(low); power <= high; power += stride)
    ticks.push(...(high - low > 2.5 ? [1] : [1, 2, 5]).map((factor) => factor * 10 ** power));
  return ticks.filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high);
}

function label(value) {
  const short = (number) => String(Number(number.toPrecision(6)));
  const size = Math.abs(value);
  return size >= 1e6 && size < 1e10 ? `${short(value / 1e6)}M` : size >= 1e3 && size < 1e6 ? `${short(value / 1e3)}k` : short(value);
}

function draw(holder, chart, chosen) {
  const lines = chart.lines.filter(([name, role]) => role !== "agent" || chosen.has(name));
  if (!lines.length || (chart.owner && !chosen.has(chart.owner))) return;
  const height = holder.matches(".large") ? 300 : 220, floor = height - BOTTOM;
  const x = scale(lines.flatMap((line) => line[2]), chart.log.includes("x"), LEFT, WIDTH - RIGHT, chart.log ? 0.02 : 0);
  const y = scale(lines.flatMap((line) => line[3]), chart.log.includes("y"), floor, TOP, 0.05);
  const figure = add(holder, "figure"), caption = add(figure, "figcaption");
  add(caption, "b", {}, chart.title);
  const svg = add(figure, "svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": chart.title });
  for (const tick of y.ticks) {
    add(svg, "path", { d: `M${LEFT} ${y.at(tick)}H${WIDTH - RIGHT}`, stroke: "#e8ecf0" });
    add(svg, "text", { x: LEFT - 6, y: y.at(tick) + 4, "text-anchor": "end" }, label(tick));
  }
  for (const tick of x.ticks) add(svg, "text", { x: x.at(tick), y: floor + 15, "text-anchor": "middle" }, label(tick));
  add(svg, "text", { x: (LEFT + WIDTH) / 2, y: height - 4, "text-anchor": "middle" }, chart.x);
  if (chart.mark !== null) add(svg, "path", { d: `M${x.at(chart.mark)} ${TOP}V${floor}`, stroke: "#444", "stroke-dasharray": "2 3" });
  let values = 0, guides = 0;
  for (const [name, role, xs, ys] of lines) {
    const box = role === "agent" && chosen.get(name), shown = box ? box.parentNode.textContent : name;
    const colour = box ? box.colour : role === "guide" ? "#444" : COLOURS[values++ % COLOURS.length];
    const stroke = role !== "guide" ? "solid" : guides++ ? "dotted" : "dashed";
    const points = xs.map((value, i) => [x.at(value), y.at(ys[i] ?? NaN)]).filter((point) => point.every(Number.isFinite));
    const d = points.map(([px, py], i) => (!i ? `M${px} ${py}` : chart.held ? `V${py}H${px}` : `L${px} ${py}`)).join("");
    const dashes = { solid: "none", dashed: "5 3", dotted: "1.5 3" }[stroke];
    add(add(svg, "path", { d, class: role, stroke: colour, "stroke-width": chart.held ? 1.1 : 1.5, "stroke-dasharray": dashes }), "title", {}, shown);
    if (points.length < 10 && role !== "guide") for (const [cx, cy] of points) add(svg, "circle", { cx, cy, r: 3, fill: colour });
    add(caption, "span", { style: `--colour:${colour};--stroke:${stroke}` }, shown);
  }
}

// An agent keeps its colour while it is chosen, and a new one takes the first that is free.
function choices(plant) {
  const boxes = [...plant.querySelectorAll("input")], used = (colour) => boxes.filter((box) => box.colour === colour).length;
  for (const box of boxes) if (!box.checked) box.colour = "";
  for (const box of boxes) {
    if (box.checked) box.colour ||= COLOURS.reduce((a, b) => (used(b) < used(a) ? b : a));
    box.parentNode.style.setProperty("--colour", box.colour);
  }
  return new Map(boxes.filter((box) => box.checked).map((box) => [box.value, box]));
}

function update() {
  document.querySelectorAll(".plant").forEach((plant, i) => {
    plant.hidden = i !== document.getElementById("plant").selectedIndex;
    const scenario = plant.querySelector("select").selectedIndex;
    for (const part of plant.querySelectorAll("[data-scenario]")) part.hidden = Number(part.dataset.scenario) !== scenario;
  });
  document.querySelectorAll("[data-charts]").forEach(async (holder) => {
    if (holder.closest("[hidden]")) return;
    if (!unpacked.has(holder)) unpacked.set(holder, unpack(holder.dataset.charts));
    const charts = await unpacked.get(holder), plant = holder.closest(".plant");
    const chosen = plant ? choices(plant) : new Map();
    holder.replaceChildren();
    for (const chart of charts) draw(holder, chart, chosen);
  });
}

document.addEventListener("change", update);
update();
