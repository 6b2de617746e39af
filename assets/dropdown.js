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

  new MutationObserver(() => {
    for (const button of buttons) if (button.tagName === "BUTTON" && button.tabIndex < 0) mend(button);
  }).observe(document.body, { childList: true, subtree: true });
})();
