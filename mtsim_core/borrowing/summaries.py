"""Borrowing in sentences and tables."""

from itertools import compress

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import capital, counted, listing, percent, plural
from mtsim_core.borrowing.result import BorrowingWeights, options_in_words, require_borrowing
from mtsim_core.errors import MtsimError
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.reporting.tables import square_table, task_index
from mtsim_core.settings import Settings
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData

OPPOSITE = "Higher is more related: the opposite of a distance."
DONORS_NAMED = 3


def borrowing_sentence(borrowing: BorrowingWeights) -> str:
    data, shares = borrowing.data, borrowing.shares
    borrowed = shares * ~np.eye(len(shares), dtype=bool)
    if not borrowed.any():
        return f"No {data.noun} would borrow: each learns from its own rows alone. {_tally(data)}"
    task, donor = divmod(int(borrowed.argmax()), len(shares))
    typical = float(np.median(borrowed[borrowing.found.taking_part].sum(axis=1)))
    return (
        f"The typical {data.noun} would borrow {percent(typical)} of its training "
        f"weight. The largest loan is to {name_task(data, task)} from {name_task(data, donor)} "
        f"({percent(shares[task, donor])}). {_tally(data)}"
    )


def _tally(data: StudyData) -> str:
    verdicts = require_borrowing(data).verdicts
    helps, harms = verdicts.count("helps"), verdicts.count("harms")
    if not (tested := len(verdicts) - verdicts.count("not tested")):
        return f"No {data.noun} has enough rows to test whether borrowing helps."
    return (
        f"In a test with the study's own settings, borrowing clearly helps {helps or 'none'} of "
        f"{counted(tested, data.noun)} and harms {harms or 'none'}."
    )


def donors_sentence(borrowing: BorrowingWeights, comparison: Comparison, task: int) -> str:
    data, shares, donors = borrowing.data, borrowing.shares[task], borrowing.donors(task)
    if data.is_new[task]:
        return f"{capital(name_task(data, task))} came after borrowing was measured."
    named = [f"{data.tasks[donor]} ({percent(shares[donor])})" for donor in donors[:DONORS_NAMED]]
    most = f", most from {listing(named, quote=False)}" * bool(named)
    borrows = f"would borrow {percent(1 - shares[task])} of its training weight{most}."
    words = [f"{capital(name_task(data, task))} {borrows if 1 - shares[task] > 1e-12 else 'would borrow nothing.'}"]
    if (nearest := int(comparison.neighbours[task])) >= 0:
        lends = f"lends {percent(shares[nearest])}" if shares[nearest] else "lends nothing"
        words.append(f"The one that responds most alike, {name_task(data, nearest)}, {lends}.")
    outcomes = {
        "helps": "In the test, borrowing clearly helped it.",
        "harms": "In the test, borrowing clearly harmed it.",
        "no clear difference": "In the test, borrowing made no clear difference to it.",
        "not tested": "Whether borrowing helps it was not tested.",
    }
    return " ".join([*words, outcomes[borrowing.found.verdicts[task]]])


def error_ratios(data: StudyData) -> np.ndarray:
    """(tasks, 3): the error of everybody, borrowing and the mixed model over that alone. NaN if there is none."""
    found = require_borrowing(data)
    errors = np.column_stack(
        [found.errors, found.evidence * np.nan if found.pooled_model is None else found.pooled_model]
    )
    return np.divide(errors[:, 1:], errors[:, :1], out=np.full((len(errors), 3), np.nan), where=errors[:, :1] > 0)


def gains_sentence(data: StudyData) -> str:
    ratios, verdicts = error_ratios(data), require_borrowing(data).verdicts
    if np.isnan(ratios).all():
        return _tally(data)
    pooled, borrowing, *model = (_change(np.nanmedian(each)) for each in ratios.T if not np.isnan(each).all())
    helps, harms = verdicts.count("helps"), verdicts.count("harms")
    advice = (
        " There is no clear sign that borrowing helps here."
        if not helps
        else " It harms more than it helps here." * (harms > helps)
    )
    return (
        f"{_tally(data)} Against learning alone, the typical error is {borrowing} with borrowing, and {pooled} with "
        f"one model of everybody.{''.join(f' With the mixed model it is {each}.' for each in model)}{advice}"
    )


def _change(ratio: float) -> str:
    """
    >>> _change(0.8), _change(1.001), _change(1.25), _change(3.14)
    ('20% lower', 'the same', '25% higher', '3.1 times as large')
    """
    if ratio >= 2:
        return f"{ratio:,.1f} times as large"
    return "the same" if abs(ratio - 1) < 0.005 else f"{percent(abs(ratio - 1))} {'lower' if ratio < 1 else 'higher'}"


def gains_basis(data: StudyData) -> str:
    found = require_borrowing(data)
    untested = found.verdicts.count("not tested")
    method = ""
    if found.own_levels:
        method = "Each kept its own average score. "
    elif found.pooled_model is not None:  # a stored test without it took the donors' targets as they were
        method = "Each kept its own average score, so its donors in the test can differ from those shown. "
    return (
        f"The test used models that mtsim fits, under the study's own {options_in_words(data.settings)}. It does not "
        f"follow the sliders. {method}"
        "A verdict needs a difference that chance gives under 5% of the time."
    ) + (f" It takes the smallest {plural(data.noun)} that have rows to hold out, and left out {untested:,}.") * bool(
        untested
    )


def borrowing_notes(data: StudyData) -> list[str]:
    found, notes = require_borrowing(data), []
    if seen := [name for name, held_out in zip(data.tasks, found.held_out, strict=True) if not held_out]:
        notes.append(
            f"For {listing(seen)}, the model's own loss is from rows that it may have been trained on. That flatters "
            f"it, so the {data.noun} may borrow less than it should."
        )
    long = np.array([summary.rows >= FEWEST_ROWS for summary in data.summaries])
    if not long.all():
        notes.append(
            f"The {counted(int((~long).sum()), data.noun)} with under {FEWEST_ROWS} rows neither lend nor borrow."
        )
    if data.new_tasks:
        notes.append(f"Borrowing was measured before {listing(data.new_tasks)} came, who neither lend nor borrow.")
        long &= ~data.is_new
    by_model = found.losses.T if found.own_levels else found.losses
    if failing := list(compress(data.tasks, long & np.isnan(by_model[:, long]).any(axis=1))):
        notes.append(
            f"For {listing(failing)}, the model could not be run on the rows of some other {plural(data.noun)}, as "
            "with a category that it never saw. Those pairs have a coefficient of 0, however alike they are."
        )
    if np.isnan(found.h_divergence[np.ix_(long, long)]).any():
        notes.append(
            f"With so many {plural(data.noun)}, each was compared only with the most promising donors. The "
            "other pairs have no divergence, and a coefficient of 0."
        )
    return notes


def coefficients_table(borrowing: BorrowingWeights) -> pd.DataFrame:
    return square_table(borrowing.data.tasks, borrowing.shares)


def gains_table(data: StudyData) -> pd.DataFrame:
    evidence = require_borrowing(data).evidence
    table = errors_table(data).reset_index()
    table.insert(table.columns.get_loc("verdict") + 1, "z_score", evidence)
    return table


def bound_table(borrowing: BorrowingWeights) -> pd.DataFrame:
    held_out = ["yes" if held else "no" for held in borrowing.found.held_out]
    return bound_terms(borrowing.data, borrowing.settings).assign(own_loss_held_out=held_out).reset_index()


def errors_table(data: StudyData) -> pd.DataFrame:
    found = require_borrowing(data)
    table = pd.DataFrame(found.errors, task_index(data), ["alone", "pooled", "borrowing"]).assign(
        verdict=found.verdicts
    )
    return table if found.pooled_model is None else table.assign(pooled_model=found.pooled_model)


def gains_by_rows_table(data: StudyData) -> pd.DataFrame:
    if (found := require_borrowing(data).by_rows) is None:
        raise MtsimError("This study does not hold the gain by rows. Measure borrowing again.")
    rows = pd.Index(found[:, 0].astype(int), name="rows")
    return pd.DataFrame(found[:, 1:], rows, ["alone", "pooled", "borrowing", "pooled_model"])


def bound_terms(data: StudyData, settings: Settings) -> pd.DataFrame:
    terms = require_borrowing(data).bound(settings)
    return pd.DataFrame(terms, task_index(data), ["weighted_loss", "norm", "weighted_divergence"])
