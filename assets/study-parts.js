// Puts the server's sentences and tables on the page. They are plain HTML, and going through React takes far longer.
window.mtsim = window.mtsim || {};
window.mtsim.parts = (() => {
  const ATTRIBUTES = { className: "class", htmlFor: "for" };
  const isElement = (part) => typeof part === "object";
  const tagOf = (part) => (isElement(part) ? part.type.toUpperCase() : "#text");

  function dress(element, { children, style, ...properties }) {
    const wanted = new Map(Object.entries(properties)
      .filter(([, value]) => value !== false && value !== null)
      .map(([name, value]) => [(ATTRIBUTES[name] ?? name).toLowerCase(), value === true ? "" : `${value}`]));
    element.getAttributeNames().forEach((name) => wanted.has(name) || name === "open" || element.removeAttribute(name));
    wanted.forEach((value, name) => element.getAttribute(name) === value || element.setAttribute(name, value));
    Object.assign(element.style, style);
    fill(element, children);
  }

  // `children` are Dash's html components as JSON; a string is only ever text. Nodes are reused, to keep the focus.
  function fill(parent, children) {
    const parts = [children].flat().filter((part) => part != null && part !== "");
    parts.forEach((part, place) => {
      let node = parent.childNodes[place];
      if (node?.nodeName !== tagOf(part)) {
        const made = isElement(part) ? document.createElement(part.type) : document.createTextNode("");
        if (node) node.replaceWith(made);
        else parent.append(made);
        node = made;
      }
      if (isElement(part)) dress(node, part.props);
      else if (node.data !== `${part}`) node.data = part;
    });
    while (parent.childNodes.length > parts.length) parent.lastChild.remove();
  }

  return { show: (parts = {}) => Object.entries(parts).forEach(([id, children]) => fill(document.getElementById(id), children)) };
})();
