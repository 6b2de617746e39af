// The controls of a study page: links, switches, clicks on figures and saving. See views/study/widgets.py.
document.addEventListener("DOMContentLoaded", () => {
  const { address, weights } = window.mtsim;
  const setProps = (id, properties) => window.dash_clientside.set_props(id, properties);
  const all = (selector) => document.querySelectorAll(`#study ${selector}`);
  let picked = {};
  let shown = {};

  function show(updates = {}) {
    for (const [id, properties] of Object.entries(updates)) {
      const text = JSON.stringify(properties);
      if (shown[id] !== text) setProps(id, properties); // drawing is what takes the time
      shown[id] = text;
    }
  }

  async function showLate() {
    const [study, query] = [address.start, `${address.query}`];
    const body = new URLSearchParams({ query, late: 1 });
    const answer = await fetch(`${study.address}/view`, { method: "POST", body }).then((reply) => reply.json()).catch(() => ({}));
    if (study === address.start && query === `${address.query}` && all(".view").length) show(answer.updates);
  }

  address.listen((query, answer) => {
    const view = document.getElementById(`view-${query.get("view")}`) ?? all(".view")[0];
    if (!view.classList.contains("shown")) {
      all(".view").forEach((other) => other.classList.toggle("shown", other === view));
      all(".view-tabs a").forEach((tab) => { tab.ariaCurrent = tab.classList.contains(view.id.replace("view-", "tab-")) ? "page" : null; });
      view.classList.add("outdated");
      window.scrollTo(0, 0);
    }
    all(".switch[data-key]").forEach((button) => { button.ariaChecked = query.has(button.dataset.key); });
    all("select[data-key]").forEach((select) => {
      select.selectedIndex = Math.max([...select.options].findIndex((option) => option.value === query.get(select.dataset.key)), 0);
    });
    for (const [id, key] of [["task-picker", "task"], ["pair-picker", "task"], ["other-picker", "other"]]) {
      if (query.has(key) && picked[id] !== query.get(key)) setProps(id, { value: (picked[id] = query.get(key)) });
    }
    if (answer) {
      show(answer.updates);
      if (answer.late) showLate();
      document.getElementById("study-problem").textContent = answer.problem ?? "";
      if (!answer.problem) view.classList.remove("outdated");
    }
  });

  function download(name) {
    const note = Object.assign(document.createElement("p"), { className: "preparing", role: "status", textContent: "Preparing the file. A large study can take a while." });
    if (!name.endsWith(".csv")) document.body.append(note);
    setTimeout(() => note.remove(), 6000);
    Object.assign(document.createElement("a"), { href: `${address.start.address}/export/${name}?${address.query}`, download: "" }).click();
  }

  function save(chart, format) {
    if (format === "csv") return download(`${chart}.csv`);
    const plot = document.getElementById(chart).querySelector(".js-plotly-plot");
    window.Plotly.downloadImage(plot, { format, filename: chart, width: plot.clientWidth, height: plot.clientHeight, scale: format === "png" ? 2 : 1 });
  }

  const nameWeights = (request) => setProps("weights-naming", { data: { ...request, study: address.start.study, at: Date.now() } });

  function useWeights(chosen) {
    address.weigh((query) => {
      address.clearWeights();
      new URLSearchParams(chosen).forEach((value, key) => query.append(key, value));
    });
  }

  // A chart's `meta` lists the tasks along its axes; it has a `reference` where all of them are compared with one.
  function open(meta, place, against) {
    const [task, other] = meta.reference === undefined ? [meta.tasks[place], meta.tasks[against]] : [meta.reference, meta.tasks[place]];
    if (task === undefined) return;
    address.go(other === undefined || other === task ? { view: "task", task, other: "" } : { view: "pair", task, other, page: "" });
  }

  function openPoint(plot, point) {
    const { meta } = plot.layout;
    if (meta.kind === "ranking") open(meta, point.y);
    else if (meta.kind === "matrix" && point.yaxis._id === "y") open(meta, point.y, point.x);
    else if (meta.kind === "matrix") open(meta, point.x);
    else open(meta, point.customdata);
  }

  function openLabel(tick) {
    const { meta } = tick.closest(".js-plotly-plot").layout;
    if (meta?.kind === "matrix" || (meta?.kind === "ranking" && tick.matches(".ytick"))) open(meta, Math.round(tick.__data__.x));
  }

  const CLICKS = {
    "a.go": (link) => address.go(new URL(link.href).search),
    "[data-go]": (button) => address.go(button.dataset.go),
    ".switch[data-key]": ({ dataset: { key } }) => address.go({ [key]: address.query.has(key) ? "" : 1 }),
    "[data-mode]": (button) => weights.chooseMode(button.dataset.mode),
    "[data-weights]": (button) => useWeights(button.dataset.weights),
    "[data-off]": (button) => address.weigh((query) => query.append("off", button.dataset.off)),
    "[data-forget]": (button) => nameWeights({ name: button.dataset.forget }),
    "#weights-save": () => {
      nameWeights({ name: document.getElementById("weights-name").value, query: `${address.query}` });
      setProps("weights-name", { value: "" });
    },
    "[data-save]": (button) => save(button.dataset.chart, button.dataset.save),
    "[data-export]": (button) => download(button.dataset.export),
    ".xtick, .ytick": openLabel,
  };

  document.addEventListener("click", (event) => {
    if (!event.target.closest?.("#study")) return;
    for (const [selector, act] of Object.entries(CLICKS)) {
      const control = event.target.closest(selector);
      if (control) {
        event.preventDefault();
        return act(control);
      }
    }
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches("#study select[data-key]")) address.go({ [target.dataset.key]: target.value });
  });

  // dcc.Graph's clickData stays silent when the same cell is clicked twice, so Plotly is asked directly.
  const listening = new WeakSet();
  document.addEventListener("pointerover", ({ target }) => {
    const plot = target.closest?.("#study .js-plotly-plot");
    if (!plot?.on || listening.has(plot)) return;
    listening.add(plot);
    let opening = null;
    plot.on("plotly_click", ({ points: [point] }) => {
      if (!plot.layout.meta) return;
      // In a zoomed heatmap, a click may be the first half of the double click that zooms out.
      const [low, high] = plot.layout.xaxis.range;
      const zoomed = plot.layout.meta.kind === "matrix" && high - low < plot.layout.meta.tasks.length - 0.01;
      clearTimeout(opening);
      opening = setTimeout(() => openPoint(plot, point), zoomed ? 320 : 0);
    });
    plot.on("plotly_doubleclick", () => setTimeout(() => clearTimeout(opening)));
  });

  function pick(key, value) {
    if (value == null || value === address.query.get(key)) return;
    address.go(key === "task" && address.query.get("view") === "task" ? { task: value, other: "" } : { [key]: value });
  }

  window.dash_clientside = window.dash_clientside || {};
  window.dash_clientside.study = {
    start(study) {
      // This is called before the page is in the document.
      requestAnimationFrame(() => {
        [picked, shown] = [{}, {}];
        weights.build();
        address.open(study);
      });
      return window.dash_clientside.no_update;
    },
    pickTask: (value) => pick("task", value),
    pickOther: (value) => pick("other", value),
  };
});
