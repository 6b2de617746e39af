"""The examples in the core's docstrings."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import mtsim_core

ROOT = Path(mtsim_core.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", MODULES)
def test_examples(module):
    if module.startswith("mtsim_core.neural"):
        pytest.importorskip("torch")
    failed, tried = doctest.testmod(import_module(module))
    assert tried and not failed
