// Runs in the profile's page, after its own script. SOURCE is the shader, and RUN is the run's JSON.
window.addEventListener("load", () => {
  const failed = [];
  const check = (what, holds) => holds || failed.push(what);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const program = document.querySelector(".program");
  const shown = () => all("aside > div", program).filter((panel) => panel.offsetHeight > 0).map((panel) => panel.id).join();
  const [first, second] = RUN.profile.filter((row) => row.stage === "fs" && row.line).map((row) => "p0-" + row.line);

  const lines = all(".source td.code", program).map((cell) => cell.textContent + "\n");
  check("the source is there letter for letter", lines.join("").startsWith(SOURCE));
  check("none of it is markup", document.images.length === 2 && document.title.startsWith("<b>.frag on v3d42"));
  check("nothing is fetched", performance.getEntriesByType("resource").length === 0);
  check("both pictures load", all("img").every((image) => image.naturalWidth === 64 && image.naturalHeight === 36));
  check("nothing sticks out", document.documentElement.scrollWidth <= window.innerWidth);
  const cycles = all("tr[data-cycles]").reduce((sum, row) => sum + Number(row.dataset.cycles), 0);
  check("the rows add up", cycles === RUN.cycles);

  const heat = (id) => Number(getComputedStyle(document.querySelector(`#${id} .code`)).backgroundColor.match(/[\d.]+/g)[3]);
  check("the costliest line is the reddest", all("tr[data-cycles]", program).every((row) => heat(row.id) <= heat(first)));
  check("the costliest line starts chosen", heat(first) > 0.4 && shown() === first + "-code");
  const row = document.getElementById(second);
  row.click();
  check("a click shows a line's instructions", shown() === second + "-code");
  const panel = document.getElementById(second + "-code").getBoundingClientRect();
  check("they are beside the source", panel.left >= row.getBoundingClientRect().right);
  row.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
  const withCode = all("tr[data-cycles]", program);
  check("a key moves on", shown() === withCode[withCode.indexOf(row) + 1].id + "-code");
  document.querySelector(".costliest a").click();
  check("the summary links to its lines", shown() === first + "-code");

  const costAt = (across, down) => {
    const image = document.getElementById("map");
    const box = image.getBoundingClientRect();
    image.dispatchEvent(new MouseEvent("mousemove", { clientX: box.left + across * box.width, clientY: box.top + down * box.height }));
    return Number(document.getElementById("reading").value.match(/(\d+) clocks/)[1]);
  };
  const [planet, sky] = [Math.max(...[0.71, 0.72, 0.73, 0.74].map((across) => costAt(across, 0.5))), costAt(0.9, 0.5)];
  check(`the planet's rim costs more than the sky: ${planet} and ${sky}`, sky > 0 && planet > 2 * sky);
  document.body.dataset.verdict = failed.join("; ") || "all hold";
});
