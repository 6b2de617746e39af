// The sliders of a study page.
window.mtsim = window.mtsim || {};
window.mtsim.weights = (() => {
  const { address } = window.mtsim;
  const SEARCH_FROM = 13;
  const tablet = window.matchMedia("(max-width: 1100px)");
  let rows = [];
  let families = [];
  let dragged = null;
  let left = {}; // by mode: the sliders as they were when another mode was chosen

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // A model's own importances span orders of magnitude, so the factor on top of them does too: 0.01 to 100.
  const scaling = (query) => !["equal", "custom"].includes(query.get("mode"));
  const toWeight = (place, query) => (scaling(query) && place > 0 ? Number((10 ** (place / 25 - 2)).toPrecision(2)) : place / 100);
  const toPlace = (weight, query) => (scaling(query) && weight > 0 ? 50 + 25 * Math.log10(weight) : 100 * weight);
  const weightOf = (name, query) => Number(query.get(`w.${name}`) ?? 1);

  function slide(row, moving) {
    address.weigh((query) => {
      if (query.get("mode") === "equal") query.set("mode", "custom");
      const weight = toWeight(Number(row.slider.value), query);
      if (weight === 1) query.delete(`w.${row.name}`);
      else query.set(`w.${row.name}`, weight);
    }, { moving, slider: row.slider });
  }

  function turn(names, on) {
    address.weigh((query) => {
      const off = new Set(query.getAll("off"));
      names.forEach((name) => (on ? off.delete(name) : off.add(name)));
      query.delete("off");
      off.forEach((name) => query.append("off", name));
    });
  }

  function buildRow(feature) {
    const row = { ...feature };
    row.tick = element("input", { type: "checkbox", ariaLabel: row.name, onchange: () => turn([row.name], row.tick.checked) });
    row.slider = element("input", { type: "range", min: 0, max: 100, ariaLabel: `Weight of ${row.name}` });
    row.share = element("span", { className: "share", title: "Its mean share of the weight" });
    // A key press is over at once, and is handled as a release.
    row.slider.onpointerdown = () => { dragged = { row, moved: false }; };
    row.slider.oninput = () => {
      if (dragged?.row === row) dragged.moved = true;
      slide(row, dragged?.row === row);
    };
    const effect = element("span", { className: "effect", title: `How far ${row.target} moves over this feature's whole range, at the median` }, row.effect);
    const name = element("label", { title: row.name }, row.tick, element("span", {}, row.label));
    row.element = element("div", { className: "weight" }, name, effect, row.slider, row.share);
    row.element.style.setProperty("--colour", row.colour);
    return row;
  }

  for (const name of ["pointerup", "pointercancel"]) {
    window.addEventListener(name, () => {
      const drag = dragged;
      dragged = null;
      if (drag?.moved) slide(drag.row, false);
    });
  }

  function buildFamily(word) {
    const members = rows.filter((row) => row.family === word);
    const names = members.map((row) => row.name);
    const button = element("button", { className: "switch", role: "switch", title: names.join(", ") }, `${word} (${names.length})`);
    button.onclick = () => turn(names, button.ariaChecked !== "true");
    return { names, button, members };
  }

  // On a tablet, and where there are no sliders, the sidebar is folded away behind a button.
  function fold() {
    document.getElementById("study")?.toggleAttribute("data-folding", tablet.matches || !rows.length);
  }
  tablet.addEventListener("change", fold);

  function toggle(button) {
    button.ariaExpanded = document.getElementById("study").toggleAttribute("data-unfolded");
  }

  // A list may end flush with a row, and many systems hide scroll bars. So a button counts the rows that are below.
  function buildMore(list) {
    const more = element("button", { className: "weights-more" });
    const count = () => {
      const end = list.getBoundingClientRect().bottom + 4;
      const below = rows.filter((row) => row.element.getBoundingClientRect().bottom > end).length;
      more.hidden = list.scrollHeight <= list.clientHeight;
      more.textContent = below ? `${below} more below ↓` : "Back to the top ↑";
      more.onclick = () => list.scrollBy({ top: below ? 0.8 * list.clientHeight : -list.scrollHeight });
    };
    list.onscroll = count;
    new ResizeObserver(() => requestAnimationFrame(count)).observe(list);
    return more;
  }

  function build() {
    const place = document.getElementById("sliders");
    [left, rows, families] = [{}, [], []];
    if (place) buildSliders(place);
    fold();
  }

  function buildSliders(place) {
    rows = JSON.parse(place.dataset.features).map(buildRow);
    families = [...new Set(rows.map((row) => row.family).filter(Boolean))].map(buildFamily);
    const search = element("input", { type: "search", className: "form-control form-control-sm", placeholder: "Find a feature", ariaLabel: "Find a feature" });
    search.hidden = rows.length < SEARCH_FROM;
    search.oninput = () => rows.forEach((row) => {
      row.element.hidden = !row.name.toLowerCase().includes(search.value.trim().toLowerCase());
    });
    const several = rows.some((row) => row.target !== rows[0].target);
    const key = element("div", { className: "weight-key" }, element("span", {}, "Feature, weight"), element("span", {}, "Total effect"));
    // Each score is a family, whose switch heads its own sliders.
    const listed = several
      ? families.flatMap(({ button, members }) => [button, ...members.map((row) => row.element)])
      : [element("div", { className: "families" }, ...families.map((family) => family.button)), ...rows.map((row) => row.element)];
    const list = element("div", { className: "weight-list" }, ...listed);
    place.replaceChildren(search, key, list, buildMore(list));
  }

  // A mode comes back as it was left. Custom weights first start from what is in force, so that little changes.
  function chooseMode(mode) {
    address.weigh((query) => {
      if (query.get("mode") === mode) return;
      left[query.get("mode")] = rows.map((row) => weightOf(row.name, query));
      const before = rows.map((row) => weightOf(row.name, query) * (scaling(query) ? row.own : 1));
      const largest = Math.max(...before) || 1;
      rows.forEach((row, index) => {
        const weight = left[mode]?.[index] ?? (mode === "custom" ? Number((before[index] / largest).toPrecision(2)) : 1);
        if (weight === 1) query.delete(`w.${row.name}`);
        else query.set(`w.${row.name}`, weight);
      });
      query.set("mode", mode);
    });
  }

  address.listen((query, answer) => {
    if (answer) {
      rows.forEach((row) => { row.share.textContent = answer.shares?.[row.place] ?? "–"; });
      return;
    }
    const off = new Set(query.getAll("off"));
    for (const row of rows) {
      const weight = weightOf(row.name, query);
      row.tick.checked = !off.has(row.name);
      row.slider.disabled = off.has(row.name);
      row.slider.ariaValueText = scaling(query) ? `times ${weight}` : `${weight}`;
      if (toWeight(Number(row.slider.value), query) !== weight) row.slider.value = toPlace(weight, query);
    }
    families.forEach(({ names, button }) => { button.ariaChecked = names.some((name) => !off.has(name)); });
    const mode = scaling(query) ? "model" : query.get("mode");
    document.getElementById("study").dataset.weighing = mode;
    document.querySelectorAll("#study [data-mode]").forEach((button) => { button.ariaPressed = button.dataset.mode === mode; });
  });

  return { build, chooseMode, toggle };
})();
