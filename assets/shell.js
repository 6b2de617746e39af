// Clientside callbacks of the shell.
window.dash_clientside = window.dash_clientside || {};
window.dash_clientside.shell = {
  entitle(shown) {
    if (shown) document.title = `${shown.title} · mtsim`;
  },
};
