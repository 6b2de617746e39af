// dcc.Dropdown takes the Tab key through an input that screen readers cannot see, and ignores its <label>.
// base.css removes that input. Here the button itself joins the tab order, named by its label and then its value.
(() => {
  const buttons = document.getElementsByClassName("dash-dropdown");
  let labels = 0;

  function mend(button) {
    button.tabIndex = 0;
    const label = button.labels[0];
    if (!label) return;
    label.id ||= `dropdown-label-${++labels}`;
    button.setAttribute("aria-labelledby", `${label.id} ${button.getAttribute("aria-labelledby")}`);
  }

  // An open list puts the focus on its chosen option, where typing would go nowhere.
  document.addEventListener("keydown", (event) => {
    const search = document.querySelector(".dash-dropdown-content .dash-dropdown-search");
    if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey) search?.focus();
  }, true);

  let opened = null;

  new MutationObserver(() => {
    for (const button of buttons) if (button.tagName === "BUTTON" && button.tabIndex < 0) mend(button);
    // A list that closes would hand the focus to the input that base.css removes.
    const open = [...buttons].find((button) => button.ariaExpanded === "true") ?? null;
    if (opened && !open && document.activeElement === document.body) opened.focus();
    opened = open;
  }).observe(document.body, { childList: true, subtree: true });
})();
