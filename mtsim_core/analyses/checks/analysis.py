"""A study's checks and its models' errors: what it says of them, and their tables."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import FOR_TERMINAL, QUOTED, capital, counted, percent, plural, rounded
from mtsim_core.analyses.checks.coverage import coverage_checks
from mtsim_core.analyses.checks.models import model_checks, row_checks, too_few_visits
from mtsim_core.analyses.checks.run import checks_by_score, run_checks
from mtsim_core.analyses.checks.signal import dominant_feature, no_signal, scores_without_signal
from mtsim_core.analyses.stability.intervals import noise_floors
from mtsim_core.check_catalogue import Check
from mtsim_core.models.context import FitContext
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.reporting.section import Export, Figure, Section
from mtsim_core.reporting.tables import DisplayTable, task_index
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import Analysis, Findings
from mtsim_core.study.comparison import Comparison, mostly_untested
from mtsim_core.study.distances import of_sample, sampled_tasks
from mtsim_core.study.identifying import identifying_check
from mtsim_core.study.naming import draw_noun
from mtsim_core.study.result import StudyData

LOWEST = -0.5
MOST_LABELS = 48
TASK = r"\b[Tt]ask(?P<plural>s)?\b"
MODELS_FOLD = "How good are the models?"


def noise_floor_note(data: StudyData) -> str:
    return f"A noise floor is the distance that nine in ten of a {data.noun}'s own {draw_noun(data)}s stay within."


def model_rows(comparison: Comparison) -> DisplayTable:
    """The worst first. A model that is not validated gets no R², which would read as a pass."""
    data, floors = comparison.data, noise_floors(comparison)
    scores = [summary.tested_r2 for summary in data.summaries]
    # A model of one row or one value has no R², and is not the worst for that.
    ranks = [(summary.tested, summary.tested_r2 is None, summary.tested_r2 or 0) for summary in data.summaries]
    tasks = tuple(sorted(range(len(scores)), key=ranks.__getitem__))
    rows: list[tuple[str, ...]] = []
    for task in tasks:
        summary, score = data.summaries[task], scores[task]
        loss, unscored = summary.loss, "–" if summary.tested else "not validated"
        error = ("–", "no target") if loss is None else (rounded(loss.value), loss.basis)
        fit = unscored if score is None else f"{score:.3f}"
        trust = fit, "–" if summary.unexplained is None else percent(summary.unexplained), rounded(floors[task], 2)
        rows.append((data.tasks[task], f"{summary.rows:,}", summary.model, *error, *trust))
    measure = "RMSE" if data.target.chosen is None else "Brier score"
    headings = capital(data.noun), "Rows", "Model", measure, "Measured", "R²", "Missed by curves", "Noise floor"
    return DisplayTable(headings, rows, subjects=[(task,) for task in tasks])


def losses_table(data: StudyData) -> pd.DataFrame:
    rows = [
        (each.loss and each.loss.value, each.own_loss and each.own_loss.r2, each.loss and each.loss.basis)
        for each in data.summaries
    ]
    table = pd.DataFrame(rows, task_index(data), ["loss", "r2", "basis"]).astype({"loss": float, "r2": float})
    table["unexplained"] = np.array([summary.unexplained for summary in data.summaries], float)
    if any(measured := [summary.measured for summary in data.summaries]):
        table["measured_loss"] = np.array([loss and loss.value for loss in measured], float)
        table["measured_basis"] = [loss and loss.basis for loss in measured]
    return table


def tested_losses(data: StudyData) -> pd.DataFrame:
    """As the pages show them: with no R² for a model that was tested only on its own rows."""
    return losses_table(data).assign(r2=np.array([summary.tested_r2 for summary in data.summaries], float))


def checks_table(comparison: Comparison) -> pd.DataFrame:
    rows = [
        (check.code, check.level, check.message, check.remedy, "; ".join(check.tasks), "; ".join(check.features))
        for check in run_checks(comparison)
    ]
    return pd.DataFrame(rows, columns=["code", "level", "message", "remedy", "tasks", "features"])


def models_table(comparison: Comparison) -> pd.DataFrame:
    summaries = comparison.data.summaries
    about = {name: [getattr(summary, name) for summary in summaries] for name in ("model", "rows", "mean")}
    losses = tested_losses(comparison.data).drop(columns="unexplained")
    return losses.assign(**about)[[*about, *losses]].reset_index()


def model_errors_chart(data: StudyData) -> Chart:
    scores = np.array([summary.tested_r2 for summary in data.summaries], float)
    sample = sampled_tasks(data)
    order = sample[np.argsort(scores[sample], kind="stable")[: np.count_nonzero(~np.isnan(scores[sample]))]]
    few = len(order) <= MOST_LABELS
    dots: Spec = {
        "type": "scatter",
        "mode": "markers",
        "x": list(range(len(order))),
        "y": np.maximum(scores[order], LOWEST),
        "customdata": order.tolist(),
        "hovertext": [f"{charts.named(data, task)}<br>R² {scores[task]:.3f}" for task in order],
        "hoverinfo": "text",
        "marker": {
            "size": 9 if few else 5,
            "color": [charts.colour(int(scores[task] <= 0)) for task in order],
            "symbol": ["circle" if scores[task] > 0 else "triangle-down" for task in order],
        },
    }
    names = [charts.text(data.tasks[task], 16) for task in order] if few else []
    upright = charts.crowded(names, len(names))
    unscored = len(sample) - len(order)
    caption = (
        f"{plural(data.noun)}, from the worst model to the best{of_sample(data)}" if len(order) else "nothing to draw"
    )
    caption += f"; no held-out R² for {counted(unscored, data.noun)}" if unscored else ""
    layout = charts.layout(
        220 + charts.margin_for(names) * upright,
        (8, 12, 44 + charts.margin_for(names) * upright, 56),
        xaxis=charts.axis(
            title=charts.title(charts.text(caption)),
            tickvals=list(range(len(names))),
            ticktext=names,
            tickfont={"size": 10},
            tickangle=-90 * upright,
            showgrid=False,
        ),
        yaxis=charts.axis(
            title=charts.title("R² on unseen rows"),
            range=[float(np.min(dots["y"], initial=0)) - 0.08, 1.08],
            zeroline=True,
            zerolinecolor=charts.MUTED,
        ),
        meta={"tasks": list(data.tasks), "kind": "errors"},
    )
    guide = (
        f"R² is 1 for a model that predicts {data.target.name} perfectly, and 0 for one that does no better than "
        f"its mean. Those under {LOWEST} are drawn at {LOWEST}. A model that was tested only on the rows it was given "
        "is left out."
    )
    figure = {"data": [dots], "layout": layout}
    return Chart("How good is each model?", guide, figure, lambda: tested_losses(data).reset_index())


def count_warnings(comparison: Comparison) -> int:
    return sum(check.level == "warning" for check in run_checks(comparison))


def warnings_words(comparison: Comparison) -> str:
    count = count_warnings(comparison)
    return f"{counted(count, 'check')} need{'s' * (count == 1)} a look" if count else "No warnings"


def in_own_words(data: StudyData, check: Check) -> Check:
    """A run speaks of tasks, since their word can be changed afterwards. Names and flags stay as they are."""
    names = {*data.feature_names, *data.columns.targets, *data.attributes, *check.tasks}
    own = sorted((name for name in names if re.search(TASK, name) and not re.fullmatch(TASK, name)), key=len)
    pattern = re.compile(f"(?P<name>{'|'.join([QUOTED, FOR_TERMINAL, *map(re.escape, own[::-1])])})|{TASK}")

    def word(found: re.Match[str]) -> str:
        noun = plural(data.plain_noun) if found["plural"] else data.plain_noun
        return found["name"] or (capital(noun) if found[0][0] == "T" else noun)

    message = pattern.sub(word, check.message) if check in data.checks else check.message
    return replace(check, message=message, remedy=pattern.sub(word, check.remedy))


def _checks(view: StudyView, level: str) -> list[Check]:
    return [in_own_words(view.data, check) for check in run_checks(view.comparison) if check.level == level]


def checks_sentence(comparison: Comparison) -> str:
    later = " How stable the findings are has not been measured." * (comparison.data.resamples is None)
    return f"{warnings_words(comparison)}.{later}"


def _models(view: StudyView) -> DisplayTable:
    return replace(model_rows(view.comparison), guide=f"The worst come first. {noise_floor_note(view.data)}")


CHECKS = Section(
    lambda view: "Can it be trusted?",
    [lambda view: checks_sentence(view.comparison), lambda view: _checks(view, "warning")],
    [
        Export(
            "Checks",
            lambda view: "What may make this study mislead, and what to do.",
            lambda view: checks_table(view.comparison),
            "checks",
            "Checks",
        )
    ],
    shown_in=("report", "notebook"),
    position=10,
)
NOTES = Section(
    lambda view: "What was done with the data?",
    [lambda view: _checks(view, "note")],
    shown_in=("report", "notebook"),
    position=11,
    folded="Notes on what was done",
)
MODELS = Section(
    lambda view: "What is each model's error?",
    [Figure("model-errors", lambda view: model_errors_chart(view.data)), _models],
    [
        Export(
            "Models",
            lambda view: "Each model's error, and what it was measured on.",
            lambda view: models_table(view.comparison),
        )
    ],
    shown_in=("report", "checks"),
    position=900,
    folded=MODELS_FOLD,
    per_score=True,
)


class Checks(Analysis):
    name = "checks"
    topic = "Caution"
    per_score = False
    sections = (CHECKS, NOTES, MODELS)

    def compute(self, context: FitContext, data: StudyData, amount: int) -> Findings:
        kept = set(data.tasks)
        tasks = [task for task in context.cohort.tasks if task.name in kept]
        return Findings(checks=row_checks(tasks, context.cohort.schema.features))

    def checks(self, comparison: Comparison) -> Iterable[Check | None]:
        data = comparison.data
        models = checks_by_score(comparison, lambda own: model_checks(own.data))
        yield from (no_signal(comparison), identifying_check(data), *models, *too_few_visits(data))
        yield from (scores_without_signal(comparison), dominant_feature(comparison), *coverage_checks(comparison))

    def headline(self, view: StudyView) -> str:
        if silence := no_signal(view.comparison):
            return "" if view.data.heterogeneity else silence.message  # that test's own sentence has said it
        return "Most models have not been tested on unseen rows, so all this may be noise." * mostly_untested(view.data)
