// While the server is out of reach the page says so, and keeps its requests until the server is back.
window.mtsim = window.mtsim || {};
window.mtsim.connection = (() => {
  const PAUSE_MS = 1000;
  const SILENCE_MS = 10000;
  const MOST_TRIES = 3; // a request that itself brings a web worker down must not do so for ever
  const GATEWAY_FAILURES = [502, 503, 504];
  const health = new URL("../healthz", document.currentScript.src);
  const plainFetch = window.fetch.bind(window);
  const kept = new Map();
  let watching = false;
  let away = false;
  let signedOut = false;

  function say(text, ...more) {
    document.getElementById("connection")?.remove();
    if (!text) return;
    const banner = Object.assign(document.createElement("div"), { id: "connection", role: "alert" });
    banner.append(text, ...more);
    document.body.append(banner);
  }

  function signOut() {
    signedOut = true;
    const again = Object.assign(document.createElement("button"), { className: "btn btn-primary btn-sm", textContent: "Sign in again" });
    again.addEventListener("click", () => location.reload());
    say("You were signed out. Your studies are kept.", again);
  }

  async function isThere() {
    try {
      const response = await plainFetch(health, { cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(SILENCE_MS) });
      // A single-sign-on proxy sends every request to its own page once a session has ended.
      if (response.type === "opaqueredirect" || response.status === 401) signOut();
      return !GATEWAY_FAILURES.includes(response.status);
    } catch {
      return false;
    }
  }

  async function watch() {
    if (watching) return;
    watching = true;
    while (!(await isThere()) && !signedOut) {
      if (!away) say("The server cannot be reached. Keep this page open: it goes on by itself once the server is back.");
      away = true;
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    }
    watching = away = false;
    if (signedOut) return;
    say("");
    const waiting = [...kept.values()];
    kept.clear();
    for (const resume of waiting) await resume(true); // one by one, since edits depend on their order
  }

  // `attempt` sends the request, and gives something with a `status`. Of those kept under one `key` only the latest
  // is sent, so that polls do not pile up. The others end as "no content".
  function persist(attempt, key = () => Symbol()) {
    return new Promise((resolve, reject) => {
      let tries = 0;
      function keep() {
        const name = key();
        kept.get(name)?.(false);
        kept.delete(name);
        kept.set(name, (wanted) => (wanted ? send() : resolve(new Response(null, { status: 204 }))));
        if (!signedOut) watch();
      }
      async function send() {
        if (away || signedOut) return keep();
        const silence = setTimeout(watch, SILENCE_MS);
        try {
          const response = await attempt();
          if (response.status === 401) signOut();
          else if (GATEWAY_FAILURES.includes(response.status) && ++tries < MOST_TRIES) keep();
          else resolve(response);
        } catch (error) {
          if (error instanceof TypeError && ++tries < MOST_TRIES) keep();
          else reject(error);
        }
        clearTimeout(silence);
      }
      send();
    });
  }

  async function fetchWhole(address, options) {
    const response = await plainFetch(address, options);
    await response.clone().arrayBuffer(); // the connection can also drop halfway through an answer
    return response;
  }

  function callbackOf(address, body) {
    if (!`${address}`.includes("_dash-update-component")) return Symbol();
    const { output, changedPropIds } = JSON.parse(body);
    return JSON.stringify([address, output, changedPropIds]);
  }

  // Every try of one request carries the same token, so that the server does not make two studies of it.
  const requestHeader = () => ["X-Mtsim-Request", crypto.getRandomValues(new Uint32Array(4)).join("-")];

  // Dash's own requests go through here.
  window.fetch = (address, options) => {
    const ours = new URL(address.url ?? address, location.href).href.startsWith(`${location.origin}/`);
    if (!ours) return plainFetch(address, options);
    const headers = new Headers(options?.headers ?? address.headers);
    headers.set(...requestHeader());
    return persist(() => fetchWhole(address, { ...options, headers }), () => callbackOf(address, options?.body));
  };
  window.addEventListener("offline", watch);

  return { persist, fetchWhole, requestHeader };
})();
