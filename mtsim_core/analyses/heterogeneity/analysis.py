"""Whether tasks differ, whether features act together, and whether another model would do better."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from mtsim_core import check_catalogue
from mtsim_core._utils.parallel import one_thread
from mtsim_core._utils.wording import listing, percent, plural, rounded
from mtsim_core.analyses.checks.run import checks_by_score
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.heterogeneity.sample_fit import diagnostic_fit, try_rival
from mtsim_core.analyses.heterogeneity.verdict import differences_sentence, judge_features
from mtsim_core.analyses.rates.summary import whole_change_sentence
from mtsim_core.check_catalogue import Check
from mtsim_core.models.context import FitContext
from mtsim_core.models.mixed import Heterogeneity
from mtsim_core.models.mixed.inputs import AdditiveFit
from mtsim_core.models.mixed.interactions import product_scores
from mtsim_core.reporting.section import STATISTICS, Export, Section
from mtsim_core.reporting.tables import DisplayTable, feature_index, p_value
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import Analysis, Findings
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import unit_words
from mtsim_core.study.result import StudyData

NO_TEST = (
    "This study has no test of whether tasks differ. That needs a target, and is made when a whole table is run; a "
    "study from an earlier version of mtsim must be run again."
)
LEAST_CARRY_OVER = 0.1
FEATURES_PAIRED = 10
SIGNIFICANCE, LEAST_SHARE = 0.01, 0.05


def find_interactions(data: StudyData, sample: AdditiveFit) -> list[Check]:
    weightiest = np.argsort(-data.importances.mean(axis=0)[: len(data.model_features)], kind="stable")[:FEATURES_PAIRED]
    pairs = [
        pair
        for pair in combinations(sorted(weightiest.tolist()), 2)
        if all(pair != term.features for term in data.interactions)
    ]
    if not pairs:
        return []
    excess, noise, explained = product_scores(sample, np.array(pairs))
    variance = sum(len(rows.y) * rows.y.var() for rows in sample.rows)
    # A chi-square with the statistic's mean and variance, since few tasks leave it skewed.
    p = stats.chi2.sf(noise / 2 + excess, (noise / 2).clip(0.5))
    shares = explained / (variance or 1)
    found = np.flatnonzero((p * len(pairs) < SIGNIFICANCE) & (shares >= LEAST_SHARE))
    if not len(found):
        return []
    named = [[data.feature_names[feature] for feature in pairs[place]] for place in found[np.argsort(-shares[found])]]
    message = (
        f"Some features act together: {'; '.join(map(listing, named[:5]))}. The strongest pair accounts for about "
        f"{percent(min(shares[found].max(), 1))} of how {data.target.name} varies, and no curve of one feature shows "
        "that, so tasks can differ while their curves agree."
    )
    features = tuple(dict.fromkeys(name for pair in named for name in pair))
    return [check_catalogue.INTERACTIONS(message, features=features)]


def heterogeneity_table(data: StudyData) -> pd.DataFrame:
    found = data.require(Heterogeneity, NO_TEST)
    lasting = {} if found.p_lasting is None else {"p_lasting": found.p_lasting}
    return pd.DataFrame({"spread": found.spread, "p": found.p, **lasting}, feature_index(data))


def heterogeneity_rows(comparison: Comparison) -> DisplayTable:
    """The largest spread first."""
    data, judged, found = comparison.data, judge_features(comparison), comparison.data.require(Heterogeneity)
    columns: dict[str, Sequence[str]] = {
        "Feature": data.feature_names,
        "Spread": [rounded(each, 2) for each in found.spread],
    }
    columns["p"] = list(map(p_value, found.p))
    guide = (
        f"The spread is how far a typical {data.noun}'s curve lies from the cohort's, in units of "
        f"{unit_words(data)}. A yes needs a p under 0.05 once the number of features is allowed for, and "
        "a difference that is large enough to matter, between models that show something reliable."
    )
    if judged.drifting.any() and found.p_lasting is not None:
        columns["p, if scores drift"] = list(map(p_value, found.p_lasting))
        guide += " Where they have only drifted apart, chance highs and lows that never fade explain it as well."
    rows = list(zip(*columns.values(), judged.words, strict=True))
    order = np.lexsort((-found.spread / data.scales, ~judged.differ))
    return DisplayTable([*columns, "Differ"], [rows[feature] for feature in order], guide=guide)


def _beside_the_table(view: StudyView) -> str:
    if not (whole := whole_change_sentence(view.comparison)):
        return ""
    return f"Each row allows for the other features, which can hide a difference over time. {whole}"


DIFFERENCES = Section(
    lambda view: f"On what do {plural(view.data.noun)} differ?",
    [lambda view: heterogeneity_rows(view.comparison), _beside_the_table],
    [
        Export(
            "Heterogeneity",
            lambda view: (
                f"How far the curves spread, in units of {unit_words(view.data)}, the p value of no spread, and the "
                f"verdict on whether {plural(view.data.noun)} differ."
            ),
            lambda view: (
                heterogeneity_table(view.data).assign(differ=judge_features(view.comparison).words).reset_index()
            ),
            "heterogeneity",
            "Differences by feature",
        )
    ],
    shown_in=("report", "overview", "notebook"),
    position=50,
    folded=STATISTICS,
)


class Differences(Analysis):
    name = "heterogeneity"
    topic = "Differences"
    per_score = False
    result = Heterogeneity
    sections = (DIFFERENCES,)
    absent = NO_TEST

    def compute(self, context: FitContext, data: StudyData, amount: int) -> Findings | None:
        context.progress("Testing whether tasks differ", 0, 1)
        with one_thread():
            if (found := diagnostic_fit(context, data)) is None:
                return None
            checks = [*find_interactions(data, found), *try_rival(context, data, found)]
        return Findings({self.name: found.fit.heterogeneity}, checks)

    def checks(self, comparison: Comparison) -> Iterable[Check]:
        return checks_by_score(comparison, lambda own: self._notes(own.data))

    def _notes(self, data: StudyData) -> Iterator[Check]:
        if (found := data.heterogeneity) is None:
            return
        name, tasks = data.target.name, plural(data.noun)
        if found.scale:
            curves = " Curves show the mean score at the cohort's own levels." if data.partially_pooled else ""
            yield check_catalogue.LATENT_SCALE(
                f"'{name}' is taken as {found.scale}, so {tasks} do not differ just by where on the scale they "
                f"start.{curves}"
            )
        if found.carry_over >= LEAST_CARRY_OVER:
            yield check_catalogue.CARRY_OVER(
                f"A chance high or low of '{name}' tends to last into the next visit (correlation "
                f"{found.carry_over:.1f}). The test of whether {tasks} differ allows for that."
            )

    def headline(self, view: StudyView) -> str:
        """A check that no signal is left overrules the test, unless the weights merely leave out what differs."""
        comparison, sentence = view.comparison, differences_sentence(view.comparison)
        if silence := no_signal(comparison):
            sentence = f"{sentence} {silence.message}" if judge_features(comparison).differ.any() else silence.message
        if not (whole := whole_change_sentence(comparison)):
            return sentence
        opening = sentence[0] if sentence[1].isupper() else sentence[0].lower()
        return f"{whole} Allowing for the other features, {opening}{sentence[1:]}"
