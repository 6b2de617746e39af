"""The Gram matrices, which are all that the fit needs of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Grams:
    """For each task Z'Z, Z'y and y'y, of rows that were transformed to have independent noise of one size."""

    zz: Floats
    zy: Floats
    yy: Floats
    rows: Floats
    log_determinant: float = 0.0
    """Of that transformation, over all tasks."""
    centres: Floats | None = None
    """(tasks, columns): where each task's level is measured, 0 in the intercept. By default, the cohort's centre."""
    levels: Floats | None = None
    """By how much the prior expects each task's level there to lie above the cohort's"""
    membership: Floats | None = None
    """(tasks, classes), where other evidence has settled it"""
    constant: Bools | None = None
    """The tasks that have several rows, all with the same score. They show none of the cohort's noise."""
    noises: Floats | None = None
    """Each task's noise variance, where other evidence has settled it"""

    @classmethod
    def of(cls, products: list[Floats], unseen: Floats | float, rows: Floats, log_determinant: float = 0.0) -> "Grams":
        """From each batch's cross products of Z and y together."""
        zz, zy = (np.concatenate([each[:, :-1, last] for each in products]) for last in (slice(-1), -1))
        return cls(zz, zy, np.concatenate([each[:, -1, -1] for each in products]) + unseen, rows, log_determinant)

    def given(self, kept: Ints, coefficients: Floats) -> "Grams":
        """On the `kept` columns alone, with all others held at `coefficients`."""
        held = np.tile(coefficients, (len(self.yy), 1, 1))
        held[..., kept] = 0
        held = self.uncentred(held)[:, 0]
        moved = np.matvec(self.zz, held)
        yy = self.yy - np.vecdot(2 * self.zy - moved, held)
        centres = None if self.centres is None else self.centres[:, kept]
        return replace(self, zz=self.zz[:, kept[:, None], kept], zy=(self.zy - moved)[:, kept], yy=yy, centres=centres)

    def take(self, tasks: Ints) -> "Grams":
        optional = ("centres", "levels", "membership", "constant", "noises")
        given = {name: each[tasks] for name in optional if (each := getattr(self, name)) is not None}
        return Grams(self.zz[tasks], self.zy[tasks], self.yy[tasks], self.rows[tasks], self.log_determinant, **given)

    @cached_property
    def centred(self) -> "Grams":
        """Of the columns about each task's centre, and of the target about its expected level."""
        if (centres := self.centres) is None:
            return self
        half = self.zz - self.zz[:, :, :1] * centres[:, None]
        zz, zy = half - centres[:, :, None] * half[:, :1], self.zy - self.zy[:, :1] * centres
        if (levels := self.levels) is None:
            return replace(self, zz=zz, zy=zy, centres=None)
        left = zy - zz[:, 0] * levels[:, None]
        return replace(self, zz=zz, zy=left, yy=self.yy - levels * (zy + left)[:, 0], centres=None, levels=None)

    def uncentred(self, coefficients: Floats, columns: Ints | slice = slice(None)) -> Floats:
        """In place, from coefficients (tasks, any, `columns`) that start with a level, to those with an intercept."""
        if self.centres is not None:
            coefficients[..., 0] -= np.matvec(coefficients, self.centres[:, columns])
        return coefficients

    @property
    def changing(self) -> Bools:
        """All that are not known to be constant."""
        return np.ones(len(self.yy), bool) if self.constant is None else ~self.constant

    def joined(self, other: "Grams") -> "Grams":
        """With the tasks of `other` after its own. Neither has centres, a membership or noises."""
        pairs = zip(*((each.zz, each.zy, each.yy, each.rows, ~each.changing) for each in (self, other)), strict=True)
        zz, zy, yy, rows, constant = map(np.concatenate, pairs)
        return Grams(zz, zy, yy, rows, constant=constant)

    def over(self, noises: Floats) -> "Grams":
        """With each task's rows divided by the root of its own of `noises`."""
        return replace(self, zz=self.zz / noises[:, None, None], zy=self.zy / noises[:, None], yy=self.yy / noises)

    def without_intercepts(self) -> "Grams":
        """As if each task's own mean had been taken from its target and its columns."""
        total = self.zz[:, 0]
        means, mean = total / total[:, :1], self.zy[:, 0] / total[:, 0]
        return Grams(
            self.zz - total[:, :, None] * means[:, None],
            self.zy - total * mean[:, None],
            self.yy - self.zy[:, 0] * mean,
            self.rows - 1,
            constant=self.constant,
        )
