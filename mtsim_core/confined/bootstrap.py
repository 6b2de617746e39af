"""The script that a confined child starts from. It imports nothing heavy until the child is locked down."""

import json
import os
import sys
import threading
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location


class KnownModules:
    """Finds modules whose parent folder the child may not read."""

    def __init__(self, origins: dict[str, str]) -> None:
        self._origins = origins

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return spec_from_file_location(name, self._origins[name]) if name in self._origins else None


def exit_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def main() -> None:
    plan = json.loads(sys.argv[1])
    sys.path += [folder for folder in plan["libraries"] if folder not in sys.path]
    sys.meta_path.append(KnownModules(plan["modules"]))
    here = os.path.dirname(__file__)
    sys.meta_path.append(KnownModules({"lockdown": os.path.join(here, "lockdown.py")}))
    import lockdown  # importing it through mtsim_core would import numpy first

    missing = lockdown.apply(plan["readable"], os.getcwd(), plan["memory_mb"])
    threading.Thread(target=exit_with_parent, args=[plan["lifeline"]], daemon=True).start()
    from mtsim_core.confined.child import serve

    serve(plan["requests"], plan["replies"], missing)


if __name__ == "__main__":
    main()
