"use strict";

const { epoch, variants, pictures } = JSON.parse(document.getElementById("data").textContent);
const MOST_COLUMNS = 6;
const opened = []; // every draw, in the order of the page
const dialog = element("dialog");
let current = 0;

// Strings among the children become text nodes. Nothing on this page is parsed as markup.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

function button(label, action) {
  return Object.assign(element("button", label), { onclick: action });
}

function figure(shot, prefix = "") {
  if (shot.picture === null) return element("figure", element("p.frame", shot.note));
  const image = Object.assign(element("img.frame"), { src: pictures[shot.picture], alt: shot.note });
  image.classList.toggle("small", pictures[shot.picture].startsWith("data:image/png"));
  return element("figure", image, element("figcaption", prefix + shot.note));
}

function drawButton(variant, strip, draw) {
  if (!draw.stages.length) return figure(draw);
  const place = opened.push({ variant, strip, draw }) - 1;
  const made = button(figure(draw), () => show(place));
  return Object.assign(made, { className: "draw", title: "Show step by step" });
}

// Variants share a card for as long as they show the same original.
function sampleCards() {
  const cards = new Map();
  for (let place = 0; variants.some((variant) => place < variant.strips.length); place++) {
    for (const variant of variants.filter((one) => place < one.strips.length)) {
      const strip = variant.strips[place];
      const key = JSON.stringify([strip.index, strip.file, strip.original]);
      cards.set(key, [...(cards.get(key) ?? []), [variant, strip]]);
    }
  }
  return [...cards.values()].map(sampleCard);
}

function sampleCard(pairs) {
  const first = pairs[0][1];
  const lines = pairs.map(([variant, strip]) => {
    const draws = element("div.draws", ...strip.draws.map((draw) => drawButton(variant, strip, draw)));
    return element("div", variants.length > 1 && element("p.variant", variant.name), draws);
  });
  const original = element("div.original", figure(first.original, "source: "));
  const row = element("div.row", original, element("div.variants", ...lines));
  row.style.setProperty("--columns", Math.min(first.draws.length, MOST_COLUMNS));
  const heading = element("h2", element("span", `Sample ${first.index}`), element("span.faint.file", first.file));
  return element("section.card.sample", heading, row);
}

function graphCard(variant) {
  const graph = element("div.graph");
  let step = null;
  let blocks = [];
  for (const [depth, name, text] of variant.graph) {
    if (name !== step) {
      [step, blocks] = [name, [element("div")]];
      graph.append(element("div.part", element("div", name), blocks[0]));
    }
    blocks = blocks.slice(0, depth + 1);
    while (blocks.length <= depth) blocks.push(blocks.at(-1).appendChild(element("div.arm")));
    blocks[depth].append(element(text.endsWith(":") ? "div.line.opens" : "div.line", text));
  }
  const title = variants.length > 1 ? `Graph: ${variant.name}` : "Graph";
  return Object.assign(element("details.card", element("summary", title), graph), { open: variants.length === 1 });
}

function eventList(events) {
  if (!events.length) return element("p.faint", "Nothing was drawn, and no image changed.");
  const list = element("div.events");
  events.forEach((event, place) => {
    if (event.augmentation && event.augmentation !== events[place - 1]?.augmentation) {
      list.append(element("h4", event.augmentation));
    }
    const outcome = event.value && element("b", ` → ${event.value}`);
    const line = element("div.event", element("span.kind", event.kind), element("span", event.text, outcome));
    line.dataset.kind = event.kind;
    list.append(Object.assign(line, { title: event.place }));
  });
  return list;
}

function show(place) {
  current = (place + opened.length) % opened.length;
  const { variant, strip, draw } = opened[current];
  const stage = (shot, title, body) =>
    element("section.stage", figure(shot), element("div", element("h3", title), body));
  const controls = [
    button("Previous", () => show(current - 1)),
    button("Next", () => show(current + 1)),
    button("Close", () => dialog.close()),
  ];
  const facts = [variant.name, `index=${draw.index}, epoch=${epoch}`].filter(Boolean).join(" · ");
  const title = `Sample ${strip.index}, draw ${strip.draws.indexOf(draw) + 1}`;
  dialog.replaceChildren(
    element("header", element("h2", title), element("span.faint", facts), element("nav", ...controls)),
    stage(strip.original, "source", element("p.faint", strip.file)),
    ...draw.stages.map((one) => stage(one, one.step, eventList(one.events))),
  );
  if (!dialog.open) dialog.showModal();
}

dialog.onclick = (event) => event.target === dialog && dialog.close();
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && dialog.open) show(current + move);
};

const subject = variants.length > 1 ? `${variants.length} variants` : variants[0].name;
const hint = element("span.faint", `Epoch ${epoch}. Click a draw to see it step by step. The graph is at the end.`);
document.body.append(
  element("header", element("h1", "augkit preview"), subject && element("span.variant", subject), hint),
  ...sampleCards(),
  ...variants.map(graphCard),
  dialog,
);
