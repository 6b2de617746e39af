// The controls of a study page: links, switches and saving. See views/study/widgets.py.
document.addEventListener("DOMContentLoaded", () => {
  const { address, weights, figures, parts, plots } = window.mtsim;
  const setProps = (id, properties) => window.dash_clientside.set_props(id, properties);
  const all = (selector) => document.querySelectorAll(`#study ${selector}`);
  let picked = {};

  async function show(answer) {
    parts.show(answer.parts);
    await figures.show(answer.figures).catch((error) => {
      console.error(error);
      document.getElementById("study-problem").textContent = "A figure could not be drawn. Check the connection, then reload the page.";
    });
  }

  address.listenLate((answer) => parts.show(answer.parts));

  address.listen(async (query, answer) => {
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
    for (const { dataset: { picker: id, sets: key } } of all("[data-picker]")) {
      if (query.has(key) && picked[id] !== query.get(key)) setProps(id, { value: (picked[id] = query.get(key)) });
    }
    if (answer) {
      document.getElementById("study-problem").textContent = answer.problem ?? "";
      await show(answer);
      if (!answer.problem) view.classList.remove("outdated");
    }
  });

  function download(name) {
    const note = Object.assign(document.createElement("p"), { className: "preparing", role: "status", textContent: "Preparing the file. A large study can take a while." });
    if (!name.endsWith(".csv")) document.body.append(note);
    setTimeout(() => note.remove(), 6000);
    Object.assign(document.createElement("a"), { href: `${address.start.address}/export/${name}?${address.query}`, download: "" }).click();
  }

  const save = (chart, format) => (format === "csv" ? download(`${chart}.csv`) : figures.save(chart, format));

  const nameWeights = (request) => setProps("weights-naming", { data: { ...request, study: address.start.study, at: Date.now() } });

  function useWeights(chosen) {
    address.weigh((query) => {
      address.clearWeights();
      new URLSearchParams(chosen).forEach((value, key) => query.append(key, value));
    });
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
    ".xtick, .ytick": plots.openLabel,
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

  function pick(key, value) {
    if (!key || value == null || value === address.query.get(key)) return;
    address.go(key === "task" && address.query.get("view") !== "pair" ? { task: value, other: "" } : { [key]: value });
  }

  window.dash_clientside = window.dash_clientside || {};
  window.dash_clientside.study = {
    start(study) {
      // This is called before the page is in the document.
      requestAnimationFrame(() => {
        picked = {};
        figures.open(study, plots.listenTo);
        weights.build();
        address.open(study);
      });
      return window.dash_clientside.no_update;
    },
    pick: (value, id) => pick(document.querySelector(`[data-picker="${id}"]`)?.dataset.sets, value),
  };
});
