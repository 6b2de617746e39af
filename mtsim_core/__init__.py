"""Which tasks are alike, why, and whether to trust it. These names and `mtsim_core.plots` are the public interface."""

import lazy_loader

# The libraries take seconds to load, and the command line needs none of them to start. __init__.pyi lists the names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
