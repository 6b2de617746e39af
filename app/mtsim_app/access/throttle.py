"""Slows guessing down, across all web workers."""

import mmap
import time
from ipaddress import ip_network
from pathlib import Path

from mtsim_app.disk import locked

FREE_TRIES, SECONDS_A_TRY = 5, 60
FREE_TRIES_OF_ALL, SECONDS_A_TRY_OF_ALL = 100, 2
BUCKETS = 4096


class Throttle:
    """Each wrong try runs up a debt of time, for its address and for everybody. Past an allowance, tries must wait.

    Make it before the workers are forked: they then share its memory, which works on a full disk too.
    """

    def __init__(self, lock: Path) -> None:
        self._lock, self._paid_at = lock, memoryview(mmap.mmap(-1, 8 * (BUCKETS + 1))).cast("d")

    def charge(self, address: str | None) -> float:
        """0 if a try may go ahead, else the seconds to wait. It counts as wrong at once, or many could run together."""
        with locked(self._lock):
            now, debts = time.monotonic(), _debts(address)
            wait = max(self._paid_at[bucket] - now - (free - 1) * cost for bucket, free, cost in debts)
            if wait <= 0:
                for bucket, _, cost in debts:
                    self._paid_at[bucket] = max(self._paid_at[bucket], now) + cost
        return max(wait, 0)

    def refund(self, address: str | None) -> None:
        with locked(self._lock):
            for bucket, _, cost in _debts(address):
                self._paid_at[bucket] -= cost


def _debts(address: str | None) -> list[tuple[int, int, int]]:
    try:
        # One IPv6 machine can use any address of its /64.
        source: object = ip_network(f"{address}/{64 if ':' in str(address) else 32}", strict=False)
    except ValueError:
        source = None
    return [
        (hash(str(source)) % BUCKETS, FREE_TRIES, SECONDS_A_TRY),
        (BUCKETS, FREE_TRIES_OF_ALL, SECONDS_A_TRY_OF_ALL),
    ]
