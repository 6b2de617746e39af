"""Refuses what another site sent, and whoever has not signed in."""

from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from flask import Response, g, redirect, request, session
from werkzeug import Response as AnyResponse

from mtsim_app.config import Config, is_loopback
from mtsim_app.workspace import Visitor, user_name

PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
SECRET_HEADER = "X-Mtsim-Proxy-Secret"
USUAL_PORTS = {"http": ":80", "https": ":443"}
NAME_THE_PROXY = "Behind a proxy, set MTSIM_PUBLIC_URL where mtsim runs, and have the proxy pass the Host header on."


def visitor() -> Visitor:
    """Raises outside a request that the gate has seen."""
    return g.visitor


def user() -> str | None:
    """For display. Dash builds its layout outside requests too."""
    return g.get("visitor", Visitor()).name if g else None


class Gate:
    def __init__(self, config: Config) -> None:
        self._config = config

    def admit(self) -> AnyResponse | None:
        if request.endpoint == "health":
            return None
        if not self._is_our_host():
            return _refusal(400, f"mtsim does not answer under this name. {NAME_THE_PROXY}")
        if self._is_from_another_site():
            return _refusal(403, f"Another site's page sent this request, so it was refused. {NAME_THE_PROXY}")
        g.visitor = Visitor(self._name(), self._address(), request.headers.get("X-Mtsim-Request"))
        is_public = request.endpoint == "sign_in" or (request.endpoint or "").endswith("dash_assets.static")
        if is_public or self._config.sign_in == "none" or g.visitor.name:
            return None
        if self._config.sign_in == "proxy":
            return _refusal(401, "Open mtsim through your organisation's sign-on. This request came with no user.")
        if session.get("signed_in"):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            return redirect(f"{self._config.prefix}sign-in?{urlencode({'next': request.full_path.rstrip('?')})}", 303)
        return _refusal(401, "You are signed out. Reload the page to sign in.")

    def _is_our_host(self) -> bool:
        """Another site can point a name of its own at this server, and then counts as the same origin."""
        config, name = self._config, urlsplit(f"//{request.host}").hostname
        if config.public_url is not None:
            return name == urlsplit(str(config.public_url)).hostname
        if config.sign_in == "none" and any(header in request.headers for header in PROXY_HEADERS):
            return False  # a proxy would open the server to others, with no sign-in
        return is_loopback(name) or not config.only_this_machine

    def _is_from_another_site(self) -> bool:
        """A link from elsewhere may open a page, and that is all."""
        follows_a_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not follows_a_link:
            return True
        if request.origin is None:
            return False
        if self._config.public_url is None:
            scheme, _, host = request.origin.partition("://")
            return host != request.host.removesuffix(USUAL_PORTS.get(scheme, ""))
        return request.origin != "{}://{}".format(*urlsplit(str(self._config.public_url)))

    def _name(self) -> str | None:
        if self._config.user_header is None or not self._is_proxy(request.remote_addr):
            return None
        secret, offered = self._config.proxy_secret, request.headers.get(SECRET_HEADER, "").encode("latin-1")
        if secret is not None and not compare_digest(offered, secret.get_secret_value().encode()):
            return None
        # WSGI reads every header as Latin-1, and proxies send UTF-8.
        sent = request.headers.get(self._config.user_header, "").encode("latin-1")
        return user_name(sent.decode(errors="backslashreplace")) or None

    def _address(self) -> str | None:
        """The nearest that is no trusted proxy: those before it are only what it claims."""
        hops = [*request.access_route, request.remote_addr]
        return next((hop for hop in reversed(hops) if not self._is_proxy(hop)), request.remote_addr)

    def _is_proxy(self, address: str | None) -> bool:
        try:
            return any(ip_address(address or "") in network for network in self._config.trusted_proxies)
        except ValueError:
            return False


def _refusal(status: int, words: str) -> Response:
    return Response(words, status, mimetype="text/plain")
