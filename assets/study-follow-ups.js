// Work that starts from a finished study. See views/study/follow_ups.py and derived_studies.py.
window.dash_clientside = window.dash_clientside || {};
window.dash_clientside.followUps = {
  refresh(ended) {
    if (ended) window.mtsim.address.refresh();
  },
};

document.addEventListener("click", (event) => {
  const button = event.target.closest?.("#study [data-rerun]");
  if (!button || event.detail > 1) return; // a double click would start two studies
  const data = { offer: button.dataset.rerun, query: `${window.mtsim.address.query}`, at: Date.now() };
  window.dash_clientside.set_props("study-rerun", { data });
});
