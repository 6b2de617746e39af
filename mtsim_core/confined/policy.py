"""What an administrator can say about model files."""

from pydantic import Field

from mtsim_core.limits import Limits


class Policy(Limits):
    trusted_modules: str = Field("", pattern=r"^(\s*[^\W\d][\w.]*\s*,?)*$")
    """Comma-separated modules whose classes a model file may use, beyond those of the usual libraries."""
    allow_unconfined: bool = False

    @property
    def trusted(self) -> tuple[str, ...]:
        return tuple(self.trusted_modules.replace(",", " ").split())
