// Draws the figures with Plotly itself: those in sight at once, and the rest when the user pauses or scrolls to them.
window.mtsim = window.mtsim || {};
window.mtsim.figures = (() => {
  const PAUSE_MS = 150;
  const NEAR_PIXELS = 40;
  const LEGEND_ROW = 29; // pixels; every figure leaves room for one row
  const waiting = new Map(); // by frame: the figure that it is yet to show
  const shown = new Map(); // by frame: its figure as JSON, since Plotly changes the one that it is given
  const grown = new WeakMap(); // by frame: the pixels that its legend needs beyond one row
  let [library, config, onPlot, pause] = [];

  const plotIn = (frame) => frame.firstElementChild;

  function inSight(frame) {
    const { top, bottom, width } = frame.getBoundingClientRect();
    return width > 0 && bottom > 0 && top < window.innerHeight - NEAR_PIXELS;
  }

  // See `_for_page` in views/study/rendering.py.
  function withWords(trace) {
    const { names, rows } = trace.text ?? {};
    if (!names) return trace;
    const first = "A".charCodeAt(0);
    return { ...trace, text: rows.map((row) => row.split("").map((letter) => names[letter.charCodeAt(0) - first])) };
  }

  // How a legend wraps is known only once it is drawn. The figure then grows by that much, and stays so for next time.
  async function plotAt(frame, { data, layout }) {
    const [plot, extra] = [plotIn(frame), grown.get(frame) ?? 0];
    const size = { width: frame.clientWidth, height: layout.height + extra, margin: { ...layout.margin, t: (layout.margin?.t ?? 100) + extra } };
    frame.style.height = `${size.height}px`;
    await window.Plotly.react(plot, data.map(withWords), { ...layout, ...(extra ? size : { width: size.width }), autosize: false }, config);
    const onTop = layout.showlegend && layout.legend?.yref === "container";
    const needed = onTop ? Math.max(Math.round((plot._fullLayout.legend?._height ?? 0) - LEGEND_ROW), 0) : 0;
    if (needed === extra || waiting.has(frame)) return;
    grown.set(frame, needed);
    frame.style.height = `${layout.height + needed}px`;
    await window.Plotly.relayout(plot, { height: layout.height + needed, "margin.t": size.margin.t - extra + needed });
  }

  function draw(frame) {
    if (!waiting.has(frame) || !frame.clientWidth || !window.Plotly) return;
    const figure = waiting.get(frame);
    waiting.delete(frame);
    const plot = plotIn(frame) ?? frame.appendChild(document.createElement("div"));
    const fresh = !plot.on;
    const drawn = plotAt(frame, figure);
    if (fresh) onPlot(plot);
    return drawn.then(() => waiting.has(frame) || delete frame.dataset.pending);
  }

  // Draws it again if its frame has another width.
  function fit(frame) {
    const [plot, width] = [plotIn(frame), frame.clientWidth];
    if (!width || !plot?.layout || plot.layout.width === width) return;
    if (!waiting.has(frame)) waiting.set(frame, JSON.parse(shown.get(frame)));
    return draw(frame);
  }

  const drawInSight = () => Promise.all([...waiting.keys()].filter(inSight).map(draw));

  function drawRestSoon() {
    clearTimeout(pause);
    pause = setTimeout(() => (window.mtsim.address.active ? drawRestSoon() : [...waiting.keys()].forEach(draw)), PAUSE_MS);
  }

  window.addEventListener("scroll", drawInSight, { passive: true });
  // A figure in a closed fold has no width, and waits until that opens.
  document.addEventListener("toggle", () => [...waiting.keys()].forEach(draw), true);

  const resized = new ResizeObserver((entries) => requestAnimationFrame(() => entries.forEach(({ target }) => shown.has(target) && fit(target))));

  function load() {
    const src = document.querySelector("meta[name=plotly]").content;
    library ??= new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })));
    library.catch(() => { library = undefined; });
  }

  return {
    load,

    // `whenMade` is called once with each plot.
    open(study, whenMade) {
      shown.forEach((_, frame) => plotIn(frame) && window.Plotly.purge(plotIn(frame)));
      [waiting, shown].forEach((map) => map.clear());
      resized.disconnect();
      // The address holds the zoom, so a double click is handled in study.js.
      [config, onPlot] = [{ ...study.config, responsive: false, doubleClick: false }, whenMade];
      load();
    },

    async show(figures = {}) {
      for (const [id, figure] of Object.entries(figures)) {
        const [frame, text] = [document.getElementById(id), JSON.stringify(figure)];
        if (shown.get(frame) === text) continue;
        if (!shown.has(frame)) resized.observe(frame);
        shown.set(frame, text);
        waiting.set(frame, figure);
        frame.style.height = `${figure.layout.height + (grown.get(frame) ?? 0)}px`;
        frame.dataset.pending = "";
      }
      await (library ?? Promise.reject(new Error("Plotly did not load")));
      drawRestSoon();
      await drawInSight();
    },

    fitAll: () => Promise.all([...shown.keys()].map((frame) => (waiting.has(frame) ? draw(frame) : fit(frame)))),

    async save(id, format) {
      const frame = document.getElementById(id);
      await draw(frame);
      const { width, height } = plotIn(frame).layout;
      window.Plotly.downloadImage(plotIn(frame), { format, filename: id, width, height, scale: format === "png" ? 2 : 1 });
    },
  };
})();
