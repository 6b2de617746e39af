"""What a child gives up before it opens a model file."""

import resource
import sys
from collections.abc import Sequence

LIBRARY_ALLOWANCE_MB = 1024
LARGEST_FILE_MB = 256


def apply(readable: Sequence[str], scratch: str, memory_mb: int) -> list[str]:
    """Confine this process for good. Returns what could not be applied here."""
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: LARGEST_FILE_MB * 2**20}
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = (memory_mb + LIBRARY_ALLOWANCE_MB) * 2**20
    for name, wanted in limits.items():
        hard = resource.getrlimit(name)[1]
        amount = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(name, (amount, amount))
    return []
