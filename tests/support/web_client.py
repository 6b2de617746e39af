"""The web application in the test's own process."""

import json
from contextlib import contextmanager

from dash._utils import split_callback_id, stringify_id

from mtsim_app.config import Config
from mtsim_app.server import create_app

PROXY = {"user_header": "X-User", "trusted_proxies": "10.0.0.0/24"}


@contextmanager
def application(folder, **settings):
    app = create_app(Config.read(data_dir=folder, **settings))
    try:
        yield app
    finally:
        app._background_manager.handle.close()


def client_of(app, user=None, address="10.0.0.1"):
    client = app.server.test_client()
    client.environ_base |= {"REMOTE_ADDR": address} | ({"HTTP_X_USER": user} if user else {})
    return client


def requests_to(app, study_id):
    """(method, path) for every registered route."""
    values = {"study_id": study_id, "role": "models", "name": "distances", "filename": "logo.svg", "path": "any"}
    values |= {"package_name": "dash", "fingerprinted_path": "deps/polyfill.min.js"}
    addresses = app.server.url_map.bind("")
    for rule in app.server.url_map.iter_rules():
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            path = rule.build({name: values[name] for name in rule.arguments})[1]
            assert addresses.match(path, method)[0] == rule.endpoint
            yield method, path


def calls_to(app, study_id):
    """(name, body) for every input of every callback on the server, aimed at the study wherever it takes an id."""
    data = {
        "study-start": {"study": study_id},
        "weights-naming": {"study": study_id, "name": "mine", "query": ""},
        "waiting-job": {"study": study_id, "kind": "profile"},
        "study-rerun": {"offer": "refit_weighted", "query": "off=sleep"},
        "study-file": {"address": "/"},
        "address": f"/study/{study_id}",
        "shown-page": None,
        "setup-drawn": {},
        "setup-shown": None,
        "setup-editor": ["tab", ""],
        "share-readers": "bob",
    }
    keys = dict.fromkeys(["rename", "share", "delete"], study_id) | {"lift": 0, "retry": "profile", "field": "title"}

    def filled(wire):
        if not wire["id"].startswith("{"):
            return wire | {"value": data.get(wire["id"], study_id)}
        (key,) = json.loads(wire["id"])
        return [wire | {"id": {key: keys.get(key, "cohort")}, "value": "1"}]

    for output, callback in app.callback_map.items():
        if "callback" not in callback:  # it runs in the browser
            continue
        inputs, state = ([filled(wire) for wire in callback[part]] for part in ("inputs", "state"))
        outputs = [] if callback["no_output"] else split_callback_id(output)
        if isinstance(outputs, list):
            outputs = [filled(wire) if wire["id"].startswith("{") else wire for wire in outputs]
        for (changed,) in (wire if isinstance(wire, list) else [wire] for wire in inputs):
            body = {"output": output, "outputs": outputs, "inputs": inputs, "state": state}
            trigger = f"{stringify_id(changed['id'])}.{changed['property']}"
            yield callback["callback"].__name__, body | {"changedPropIds": [trigger]}
