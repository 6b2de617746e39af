"""Whether model files can be confined on this machine."""

import subprocess
import tempfile
from dataclasses import dataclass

from mtsim_core._utils.wording import listing
from mtsim_core.confined import launch
from mtsim_core.confined.policy import Policy
from mtsim_core.errors import NotAModelError


class UnconfinedError(NotAModelError):
    """A file was not opened, for a cause that lies with this machine and not with the file."""


@dataclass(frozen=True)
class Confinement:
    """`missing` names the layers that did not hold, and `waived` is the opt-in to go on without them."""

    missing: tuple[str, ...]
    waived: bool

    @property
    def may_unpickle(self) -> bool:
        return self.waived or not self.missing

    @property
    def notice(self) -> str | None:
        """What people who upload models must be told."""
        if not self.missing:
            return None
        fact = f"This machine cannot confine model files (it lacks {listing(self.missing, quote=False)})"
        if self.waived:
            return f"{fact}, so a pickle can run any code as mtsim's user. Use only files whose source you trust."
        return (
            f"{fact}, so pickle, joblib and skops files are not opened. If you trust whoever made them, stop mtsim, "
            "type `export MTSIM_ALLOW_UNCONFINED=1` in the same terminal, and start it again."
        )


def self_test() -> Confinement:
    """Start a child, have it try the doors, and end it. It takes a fraction of a second."""
    policy = Policy.read()
    with tempfile.TemporaryDirectory(prefix="mtsim-child-") as scratch:
        trial = subprocess.run(
            launch.command({}, policy), cwd=scratch, env=launch.environment(scratch), capture_output=True, text=True
        )
    return Confinement(
        ("Landlock", "seccomp") if trial.returncode else tuple(trial.stdout.split()), policy.allow_unconfined
    )
