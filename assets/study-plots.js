// What a click or a zoom on a figure does to the address.
window.mtsim = window.mtsim || {};
window.mtsim.plots = (() => {
  const { address } = window.mtsim;
  const DOUBLE_CLICK_MS = 320;
  const AROUND_A_BLOCK = 40;

  // A chart's `meta` lists the tasks along its axes; it has a `reference` where all of them are compared with one.
  function open(meta, place, against) {
    const [task, other] = meta.reference === undefined ? [meta.tasks[place], meta.tasks[against]] : [meta.reference, meta.tasks[place]];
    if (task === undefined) return;
    address.go(other === undefined || other === task ? { view: "task", task, other: "" } : { view: "pair", task, other, page: "" });
  }

  function zoomAround({ tasks, step }, point) {
    const size = Math.min(Math.max(AROUND_A_BLOCK, step), Math.ceil(tasks.length / 2));
    const first = (centre) => Math.max(Math.min(Math.round(centre - (size - 1) / 2), tasks.length - size), 0);
    address.go({ zoom: [point.y, point.x].flatMap((centre) => [first(centre), first(centre) + size]).join("_") });
  }

  function openPoint({ meta }, point) {
    if (meta.kind === "ranking") open(meta, point.y);
    else if (meta.kind === "pairs") open(meta, ...point.customdata);
    else if (meta.kind !== "matrix") open(meta, point.customdata);
    else if (point.yaxis._id !== "y") open(meta, point.x);
    else if (meta.step > 1) zoomAround(meta, point);
    else open(meta, point.y, point.x);
  }

  function zoomed({ xaxis, yaxis }) {
    const places = ({ range }) => [Math.max(Math.floor(Math.min(...range) + 0.5), 0), Math.ceil(Math.max(...range) + 0.5)];
    address.go({ zoom: [yaxis, xaxis].flatMap(places).join("_") });
  }

  return {
    listenTo(plot) {
      let opening = null;
      const isMatrix = () => plot.layout.meta?.kind === "matrix";
      plot.on("plotly_click", ({ points: [point] }) => {
        if (!plot.layout.meta) return;
        // In a zoomed heatmap, a click may be the first half of the double click that zooms out.
        clearTimeout(opening);
        opening = setTimeout(() => openPoint(plot.layout, point), isMatrix() && address.query.has("zoom") ? DOUBLE_CLICK_MS : 0);
      });
      plot.on("plotly_doubleclick", () => {
        setTimeout(() => clearTimeout(opening));
        if (isMatrix()) address.go({ zoom: "" });
      });
      plot.on("plotly_relayout", (changes) => isMatrix() && Object.keys(changes).some((key) => key.includes("range")) && zoomed(plot.layout));
    },

    openLabel(tick) {
      const { meta } = tick.closest(".js-plotly-plot").layout;
      if (meta?.kind === "matrix" || (meta?.kind === "ranking" && tick.matches(".ytick"))) open(meta, Math.round(tick.__data__.x));
    },
  };
})();
