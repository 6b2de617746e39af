"""What borrowing found, in plain words, for the dashboard and the report alike."""

from itertools import compress

import numpy as np

from mtsim_core._utils.wording import capital, counted, listing, percent, plural
from mtsim_core.analyses.borrowing.weights import Lending, borrowing_of, options_in_words
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import Record

OPPOSITE = "Higher is more related: the opposite of a distance."
DONORS_NAMED = 3


def borrowing_sentence(lending: Lending) -> str:
    record, shares = lending.record, lending.shares
    borrowed = shares * ~np.eye(len(shares), dtype=bool)
    if not borrowed.any():
        return f"No {record.noun} would borrow: each learns from its own rows alone. {_tally(record)}"
    task, donor = divmod(int(borrowed.argmax()), len(shares))
    return (
        f"The typical {record.noun} would borrow {percent(float(np.median(borrowed.sum(axis=1))))} of its training "
        f"weight. The largest loan is to {record.called(task)} from {record.called(donor)} "
        f"({percent(shares[task, donor])}). {_tally(record)}"
    )


def _tally(record: Record) -> str:
    verdicts = borrowing_of(record).verdicts
    helps, harms = verdicts.count("helps"), verdicts.count("harms")
    if not (tested := len(verdicts) - verdicts.count("not tested")):
        return f"No {record.noun} has enough rows to test whether borrowing helps."
    return (
        f"Tested under the study's own kappas, borrowing clearly helps {helps or 'none'} of "
        f"{counted(tested, record.noun)} and harms {harms or 'none'}."
    )


def donors_sentence(lending: Lending, comparison: Comparison, task: int) -> str:
    record, shares, donors = lending.record, lending.shares[task], lending.donors(task)
    named = [f"{record.tasks[donor]} ({percent(shares[donor])})" for donor in donors[:DONORS_NAMED]]
    most = f", most from {listing(named, quote=False)}" * bool(named)
    borrows = f"would borrow {percent(1 - shares[task])} of its training weight{most}."
    words = [f"{capital(record.called(task))} {borrows if 1 - shares[task] > 1e-12 else 'would borrow nothing.'}"]
    if (nearest := int(comparison.neighbours[task])) >= 0:
        lends = f"lends {percent(shares[nearest])}" if shares[nearest] else "lends nothing"
        words.append(f"The one that responds most alike, {record.called(nearest)}, {lends}.")
    outcomes = {
        "helps": "In the test, borrowing clearly helped it.",
        "harms": "In the test, borrowing clearly harmed it.",
        "no clear difference": "In the test, borrowing made no clear difference to it.",
        "not tested": "Whether borrowing helps it was not tested.",
    }
    return " ".join([*words, outcomes[lending.found.verdicts[task]]])


def error_ratios(record: Record) -> np.ndarray:
    """(tasks, 2): the error pooled and with borrowing, over that alone. NaN if untested, or perfect alone."""
    errors = borrowing_of(record).errors
    return np.divide(errors[:, 1:], errors[:, :1], out=np.full((len(errors), 2), np.nan), where=errors[:, :1] > 0)


def gains_sentence(record: Record) -> str:
    ratios, verdicts = error_ratios(record), borrowing_of(record).verdicts
    if np.isnan(ratios).all():
        return _tally(record)
    pooled, borrowing = (_change(ratio) for ratio in np.nanmedian(ratios, axis=0))
    helps, harms = verdicts.count("helps"), verdicts.count("harms")
    advice = (
        " There is no clear sign that borrowing helps here."
        if not helps
        else " It harms more than it helps here." * (harms > helps)
    )
    return (
        f"{_tally(record)} Against learning alone, the typical error is {borrowing} with borrowing, and {pooled} with "
        f"everyone pooled.{advice}"
    )


def _change(ratio: float) -> str:
    """
    >>> _change(0.8), _change(1.001), _change(1.25), _change(3.14)
    ('20% lower', 'the same', '25% higher', '3.1 times as large')
    """
    if ratio >= 2:
        return f"{ratio:,.1f} times as large"
    return "the same" if abs(ratio - 1) < 0.005 else f"{percent(abs(ratio - 1))} {'lower' if ratio < 1 else 'higher'}"


def gains_basis(record: Record) -> str:
    untested = borrowing_of(record).verdicts.count("not tested")
    return (
        f"The test used models that mtsim fits, under the study's own {options_in_words(record.settings)}. It does not "
        "follow the sliders. A verdict needs a difference that chance gives under 5% of the time."
    ) + (f" It takes the smallest {plural(record.noun)} that have rows to hold out, and left out {untested:,}.") * bool(
        untested
    )


def lending_notes(record: Record) -> list[str]:
    found, notes = borrowing_of(record), []
    if seen := [name for name, held_out in zip(record.tasks, found.held_out, strict=True) if not held_out]:
        notes.append(
            f"For {listing(seen)}, the model's own loss is from rows that it may have been trained on. That flatters "
            f"it, so the {record.noun} may borrow less than it should."
        )
    long = np.array([summary.rows >= FEWEST_ROWS for summary in record.summaries])
    if not long.all():
        notes.append(
            f"The {counted(int((~long).sum()), record.noun)} with under {FEWEST_ROWS} rows neither lend nor borrow."
        )
    if failing := list(compress(record.tasks, long & np.isnan(found.losses[:, long]).any(axis=1))):
        notes.append(
            f"For {listing(failing)}, the model could not be run on the rows of some other {plural(record.noun)}, as "
            "with a category that it never saw. Those donors have a coefficient of 0, however alike they are."
        )
    if np.isnan(found.h_divergence[np.ix_(long, long)]).any():
        notes.append(
            f"With so many {plural(record.noun)}, each was compared only with those that its model predicts best. The "
            "other pairs have no divergence, and a coefficient of 0."
        )
    return notes
