import json
from pathlib import Path

import pytest

from released import calls_1


def test_a_program_of_the_first_release_gives_what_it_gave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    then, now = json.loads(Path(__file__).with_name("calls-1.json").read_text()), calls_1.run()
    for name, numbers in then["numbers"].items():
        assert now["numbers"][name] == pytest.approx(numbers, rel=1e-6, abs=1e-9), name
    for name, names in then["names"].items():
        assert set(names) <= set(now["names"][name]), name
