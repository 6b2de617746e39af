"""Step 2: the part that each column plays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import dash_bootstrap_components as dbc
from dash import dcc, html

from mtsim_app.components import prose, waiting
from mtsim_app.jobs import ColumnProfile
from mtsim_app.views.setup import synonyms
from mtsim_app.views.setup.controls import field_id, fold, labelled, optional_select, problem, selected, step
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import About, Setup
from mtsim_core._utils.wording import capital, counted, listing, titled
from mtsim_core.options import task_name
from mtsim_core.study.result import PERIOD

LONGEST_NOUN = 30
NO_COLUMN = 0
"""Stands among the names of columns, which are all text."""


def class_choices(draft: Draft) -> dict[str, str]:
    """From a class to its words on the page, with a blank for the default. Empty where there is no class to choose."""
    profile = draft.profile
    if profile is None:
        return {}
    classes = profile.classes
    if not profile.columns.targets:
        # The check fails if the models lack the chosen class, which must stay on the page to be taken back.
        classes = draft.check.classes if draft.check else tuple(filter(None, [draft.settings.target_class]))
    if not classes:
        return {}
    if not profile.numeric_target:
        default = "The last class"
    elif draft.setup.own_models:
        default = "Follow the models"
    else:
        default = "None: the number"
    return {"": default} | {name: name for name in classes}


def class_part(draft: Draft) -> Any:
    options = class_choices(draft)
    if not options:
        return None
    control = optional_select("target_class", options, draft.settings.target_class)
    return labelled("Class to explain", control, "With a class, the curves show its probability.")


def layout() -> html.Section:
    fields = html.Div([html.Div(id="setup-roles"), html.Div(id="setup-class")], className="fields roles")
    more = [
        fold("attributes", "What describes each, such as age"),
        fold("outcomes", "Outcome and periods"),
        fold("visits", "Rows of one visit"),
        synonyms.layout(),
    ]
    folds = html.Div(more, id="more-columns", className="folds", hidden=True)
    return step(2, "What to compare", fields, html.Div(id="setup-features"), folds)


def roles_part(draft: Draft) -> Any:
    if draft.profile is None:
        return html.P("The columns appear here once a table has been read.", className="muted m-0")
    names, chosen = list(draft.profile.names), draft.spec.columns
    *outer, inner = draft.task_columns or [""]
    plain = [name for name in names if not (outer and name == chosen.task)]
    tasks = [{"label": "No column: compare the scores", "value": NO_COLUMN}, *({"label": n, "value": n} for n in plain)]
    task = dcc.Dropdown(tasks, inner or NO_COLUMN, id=field_id("task"), clearable=False)
    noun = dbc.Input(
        id=field_id("noun"),
        value="" if draft.given_noun == About.noun else draft.given_noun,
        placeholder="Such as patient",
        debounce=True,
        maxlength=LONGEST_NOUN,
    )
    targets = dcc.Dropdown(
        names, list(chosen.targets), id=field_id("targets"), multi=True, debounce=True, placeholder="None"
    )
    return [
        labelled("Who is compared", task, "The task column, which says whose each row is."),
        labelled("Score to follow", targets, "The target. You can choose several."),
        labelled("Call each one a", noun, "Optional. The pages use this word."),
    ]


def visits_part(draft: Draft) -> Any:
    if draft.profile is None:
        return None
    names, chosen = list(draft.profile.names), draft.spec.columns.block
    block = dcc.Dropdown(names, chosen, id=field_id("block"), placeholder="Let mtsim find it")
    field = labelled("Visit or time column", block, "Several rows of one visit count as that one visit.")
    return html.Div(field, className="fields")


def features_part(draft: Draft) -> list[Any]:
    profile = draft.profile
    if profile is None:
        return [waiting("Looking at the columns…")] if draft.profiling and draft.profiling.active else []
    if draft.lacks_image_tasks:
        words = "Choose two or more attributes as targets, with no task column. The others can then be the concepts."
        return [html.Div(words, className="alert alert-info")]
    if profile.problem:
        return [problem(profile.problem)]
    candidates = [column for column in profile.others if draft.offered(column)]
    features = dbc.Checklist(
        [_option(column) for column in sorted(candidates, key=lambda column: column.objection is not None)],
        [column.name for column in candidates if draft.ticked(column)],
        id=field_id("features"),
        className="features",
    )
    parts = [
        *(html.Div(prose(note), className="alert alert-warning") for note in profile.notes),
        html.Fieldset([html.Legend(f"{capital(draft.feature_noun)}s to compare them on"), features]),
    ]
    found = [profile.time and f"The time of a visit is '{profile.time}'."]
    found += [profile.visit and f"Rows with the same '{profile.visit}' are one visit."]
    if any(found):
        parts.append(dbc.FormText(prose(" ".join(filter(None, found))), id="time-and-visit"))
    return parts


def attributes_part(draft: Draft) -> Any:
    if not draft.describing:
        return html.P(f"No column has one value for each {draft.noun}.", className="muted my-2")
    ticks = dbc.Checklist(
        [_option(column) for column in sorted(draft.describing, key=lambda column: column.objection is not None)],
        list(draft.attributes),
        id=field_id("attributes"),
        className="features",
    )
    hint = dbc.FormText("These stay the same from visit to visit. Those that are ticked stand in results and exports.")
    return html.Fieldset([html.Legend("Attributes to describe them by"), ticks, hint], className="mt-2")


def _option(column: ColumnProfile) -> dict[str, Any]:
    reason = html.Span(prose(column.objection), className="objection") if column.objection else None
    title = titled(column.name, column.variable_label)
    return {"label": html.Span([title, " ", reason] if reason else title), "value": column.name}


def summary(draft: Draft) -> str:
    assert draft.profile is not None
    features = counted(len(draft.spec.columns.features or ()), draft.feature_noun)
    if latent := draft.settings.latent_features:
        features = f"{counted(latent, 'latent feature')}, made from {features}"
    noun = draft.noun + PERIOD * bool(draft.spec.columns.periods)
    scores = f"{len(draft.scores):,} scores and " * bool(draft.scores)
    words = f"Ready to compare {counted(draft.kept, noun)} on {scores}{features}."
    used = {*draft.spec.columns.targets, *(draft.spec.columns.features or ())}
    blanked = [each for each in draft.profile.offers.suspects if each.blanked]
    if codes := [f"{each.code} in '{each.column}'" for each in blanked if each.column in used]:
        words += f" Taken for missing: {listing(codes, 3, quote=False)}."
    if draft.spec.columns.periods:
        return f"{words} {draft.profile.periods}"
    if short := draft.profile.tasks - draft.kept:
        words += f" {short:,} more will be set aside, for having under {draft.model.fewest_rows} rows."
    if all(model.scope == "cohort" for model in draft.models):
        words += f" One model{' of each score' * bool(scores)} will be fitted for everybody."
    return words


def guesses(draft: Draft) -> str:
    """What the user has not chosen, and a run would take as it stands."""
    if draft.profile is None or draft.profile.problem or draft.question:
        return ""
    own, used = draft.setup.columns, draft.profile.columns
    if not used.targets or (own.task, own.targets) == (used.task, used.targets):
        return ""
    who = f", and that '{used.task}' says whose each row is" * (used.task is not None)
    return f"mtsim guessed that you follow {listing(used.targets, 3)}{who}. Check that in step 2."


def with_roles(setup: Setup, draft: Draft, form: Mapping[str, Any], edited: set[str]) -> Setup:
    if edited & {"task", "targets", "sites"}:
        sites = [name for name in form.get("sites") or () if name != form["task"]]
        task, targets = task_name([*sites, form["task"]]) if form["task"] else None, tuple(form["targets"] or ())
        shown = (draft.profile or setup).columns
        if (task, targets) != (shown.task, shown.targets):
            setup = setup.with_columns(task=task, targets=targets)
    if "block" in edited and (draft.profile is None or form["block"] != draft.spec.columns.block):
        setup = setup.with_columns(block=form["block"])
    if "target_class" in edited:
        setup = replace(setup, settings=replace(setup.settings, target_class=selected(form["target_class"])))
    return setup


def with_ticks(setup: Setup, shown: Draft, form: Mapping[str, Any], edited: set[str]) -> Setup:
    """A box that is still as it was drawn is left to mtsim's advice."""
    if shown.profile is None:
        return setup
    if "features" in edited:
        ticks = {
            column.name: not shown.ticked(column)
            for column in shown.profile.others
            if (column.name in form["features"]) != shown.ticked(column)
        }
        setup = replace(setup, ticks=setup.ticks | ticks)
    if "attributes" in edited and set(form["attributes"]) != set(shown.attributes):
        setup = setup.with_columns(attributes=form["attributes"])
    return setup
