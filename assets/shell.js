// Clientside callbacks of the shell.
window.dash_clientside = window.dash_clientside || {};
window.dash_clientside.shell = {
  entitle(shown) {
    if (shown) document.title = `${shown.title} · mtsim`;
  },
  // A dialog takes the focus for itself as it opens, so `autofocus` is too early.
  selectName(open) {
    if (open) setTimeout(() => document.getElementById("rename-title")?.select(), 50);
  },
};

document.addEventListener("click", ({ target }) => {
  if (target.dataset?.skip) [...document.querySelectorAll(target.dataset.skip)].at(-1)?.focus();
});
