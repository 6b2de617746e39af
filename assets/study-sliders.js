// Sliders for numbers in the address, such as the kappas. See `slider` in views/study/widgets.py.
document.addEventListener("DOMContentLoaded", () => {
  const { address } = window.mtsim;

  function build(label) {
    const slider = Object.assign(document.createElement("input"), { type: "range", min: 0, step: 0.01 });
    const move = (moving) => address.weigh((query) => query.set(label.dataset.slider, slider.value), { moving });
    slider.oninput = () => move(true);
    slider.onchange = () => move(false);
    // A drag that ends where it began is no change, but must still end the move.
    slider.onpointerup = () => move(false);
    label.append(slider, document.createElement("output"));
  }

  address.listen((query) => document.querySelectorAll("#study [data-slider]").forEach((label) => {
    if (!label.querySelector("input")) build(label);
    const [slider, output] = label.querySelectorAll("input, output");
    const value = Number(query.get(label.dataset.slider) || label.dataset.default);
    slider.max = Math.max(label.dataset.most, slider.max, value || 0);
    slider.value = output.value = value;
  }));
});
