"use strict";

// Marks a row, and shows its instructions.
function choose(row) {
  const program = row.closest(".program");
  program.open = true;
  program.querySelector(".chosen").classList.remove("chosen");
  row.classList.add("chosen");
  for (const panel of program.querySelectorAll("aside > div")) panel.hidden = panel.id !== row.id + "-code";
}

const rows = [...document.querySelectorAll("tr[data-cycles]")];
rows.forEach((row, index) => {
  row.addEventListener("focus", () => choose(row));
  row.addEventListener("click", () => choose(row));
  row.addEventListener("keydown", (event) => {
    const next = rows[index + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    choose(next);
    next.focus();
  });
});
for (const link of document.querySelectorAll(".costliest a")) {
  link.addEventListener("click", () => choose(document.getElementById(link.hash.slice(1))));
}

// Tells a pixel's cost from the brightness of its colour on the map.
function costAt(map, x, y) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(map, -x, -y);
  const brightness = ([red, green, blue]) => red + green + blue / 4;
  const own = brightness(context.getImageData(0, 0, 1, 1).data);
  const stops = JSON.parse(map.dataset.ramp).map(brightness);
  const above = stops.findIndex((stop, index) => index > 0 && stop >= own);
  const position = above - (stops[above] - own) / (stops[above] - stops[above - 1]);
  return (map.dataset.most * position) / (stops.length - 1);
}

const map = document.getElementById("map");
const reading = document.getElementById("reading");
for (const image of map ? document.querySelectorAll("figure img") : []) {
  image.addEventListener("mousemove", (event) => {
    const box = image.getBoundingClientRect();
    const within = (offset, shown, size) => Math.max(0, Math.min(size - 1, Math.floor((offset * size) / shown)));
    const x = within(event.clientX - box.left, box.width, map.naturalWidth);
    const y = within(event.clientY - box.top, box.height, map.naturalHeight);
    reading.value = `(${x}, ${y}): ${Math.round(costAt(map, x, y))} clocks`;
  });
  image.addEventListener("mouseleave", () => (reading.value = ""));
}
