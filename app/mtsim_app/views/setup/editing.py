"""Saving what the user does on the set-up page, unless another tab has changed it meanwhile."""

import secrets
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from dash import ALL, Dash, Input, State, ctx, set_props

from mtsim_app.addresses import study_address
from mtsim_app.components import clicked, go_to, notify, redraw
from mtsim_app.disk import digest, read_if_whole, write_json
from mtsim_app.jobs import ANALYSIS, KINDS, MODEL_CHECK, Job, Profile
from mtsim_app.views.setup import shown_profile
from mtsim_app.views.setup.columns import LONGEST_NOUN, with_roles, with_ticks
from mtsim_app.views.setup.controls import changed, chosen, field_id, with_choice
from mtsim_app.views.setup.data import OPTIONS, RESHAPING_FIELDS, with_layout, with_reading
from mtsim_app.views.setup.draft import load_draft
from mtsim_app.views.setup.models import FIELDS, FIT, parse_settings
from mtsim_app.views.setup.outcomes import OUTCOME_FIELDS, with_outcomes
from mtsim_app.workspace import LONGEST_TITLE, About, StudyFolder, Workspace
from mtsim_app.workspace.uploads import remove_uploads
from mtsim_core.errors import MtsimError

STALE = "This set-up has been changed in another tab. The page now shows it as it is: check it, and go on."
SIGNALS = (
    "setup-changed",
    "table-upload",
    "table-addition",
    "images-upload",
    "models-upload",
    "importances-upload",
    "losses-upload",
)
"""The stores that say that the set-up on disk has changed."""


@dataclass(frozen=True)
class Editor:
    tab: str
    digest: str
    """Of the set-up as this tab first drew it or, on disk, as it left it"""


def new_editor(folder: StudyFolder) -> Editor:
    return Editor(secrets.token_hex(8), _digest(folder))


def is_stale(folder: StudyFolder, editor: Editor) -> bool:
    last = _last(folder) or editor
    return last.tab != editor.tab and editor.digest not in (last.digest, _digest(folder))


def note_change(folder: StudyFolder, editor: Editor) -> None:
    """A tab that has only looked leaves the others as they are."""
    now, last = _digest(folder), _last(folder) or editor
    # To put back what it first drew is a change too, if this tab made the last one.
    if now != last.digest and (now != editor.digest or last.tab == editor.tab):
        write_json(folder.path / "editor.json", Editor(editor.tab, now))


def _last(folder: StudyFolder) -> Editor | None:
    return read_if_whole(folder.path / "editor.json", Editor)


def _digest(folder: StudyFolder) -> str:
    return digest((folder.setup(), folder.about().noun))


def save(folder: StudyFolder, form: dict[str, Any], edited: set[str], profile: Profile | None) -> None:
    """The `form` was drawn from the `profile`. Only what is `edited` counts: the rest may show an earlier table."""
    for name, longest in (("title", LONGEST_TITLE), ("noun", LONGEST_NOUN)):
        if name in edited:
            folder.update(**{name: (form[name] or "").strip()[:longest] or getattr(About, name)})
    draft = load_draft(folder)
    shown = replace(draft, profile=profile)
    folder.change_setup(lambda setup: with_ticks(with_roles(setup, draft, form, edited), shown, form, edited))
    if "source" in edited:
        folder.change_setup(lambda setup: replace(setup, own_models=form["source"] == "upload"))
    if edited & {*OPTIONS, "suspects"}:
        folder.change_setup(lambda setup: with_reading(setup, shown, form, edited))
    if edited & RESHAPING_FIELDS:
        folder.change_setup(lambda setup: with_layout(setup, draft, shown, form, edited))
    if edited & OUTCOME_FIELDS:
        folder.change_setup(lambda setup: with_outcomes(setup, shown, form, edited))
    if "model_columns" in edited:
        folder.change_setup(lambda setup: setup.with_columns(model_columns=form["model_columns"] or None))
    if edited & set(FIELDS):
        folder.change_setup(lambda setup: replace(setup, settings=parse_settings(form, setup.settings.target_class)))


def run(folder: StudyFolder) -> None:
    draft = load_draft(folder)
    if draft.obstacle:
        raise MtsimError(draft.obstacle)
    if draft.checking and draft.checking.active:
        Job(folder, MODEL_CHECK).forget()
    Job(folder, ANALYSIS).submit(draft.spec)


def _correct(folder: StudyFolder, correction: dict[str, str | None]) -> None:
    folder.change_setup(lambda setup: replace(setup, matches=setup.matches | correction))
    changed()


def register(app: Dash, workspace: Workspace) -> None:
    study = State("setup-study", "data")

    # Run shares the callback, so that it takes the form as it stands even if the last edit is still on its way.
    @app.callback(
        Input({"field": ALL}, "value"),
        Input("run", "n_clicks"),
        State("address", "pathname"),
        study,
        State("setup-editor", "data"),
        shown_profile.STATE,
        prevent_initial_call=True,
    )
    def edit(_values: object, _clicks: object, pathname: str, study_id: str, tab: list[str], shown: str | None) -> None:
        folder, editor = workspace.open(study_id), Editor(*tab)
        if is_stale(folder, editor):
            notify(STALE)
            return redraw()
        form = {control["id"]["field"]: control.get("value") for control in ctx.inputs_list[0]}
        triggers = list(ctx.triggered_prop_ids.values())
        edited = {trigger["field"] for trigger in triggers if trigger != "run"}
        if "run" in triggers:
            edited |= set(form) - {"title"}  # the study may have been renamed elsewhere since this page was drawn
        else:
            changed()
        try:
            save(folder, form, edited, shown_profile.from_store(shown))
        finally:
            note_change(folder, editor)
        if "run" not in triggers:
            return None
        run(folder)
        set_props("setup-poll", {"disabled": True})
        return redraw() if pathname == study_address(folder.id) else go_to(study_address(folder.id))

    @app.callback(Input({"choice": ALL}, "n_clicks"), study, State("setup-editor", "data"), prevent_initial_call=True)
    def choose(_: object, study_id: str, tab: list[str]) -> None:
        key, folder = clicked()["choice"], workspace.open(study_id)
        draft = load_draft(folder)
        choice = chosen(draft.question.choices if draft.question else (), key)
        folder.change_setup(lambda setup: with_choice(setup, draft, choice))
        note_change(folder, Editor(*tab))
        redraw()

    @app.callback(Input("table-upload", "data"), study, prevent_initial_call=True)
    def show_name(_: object, study_id: str) -> None:
        """A study with no name takes that of its table."""
        set_props(field_id("title"), {"value": workspace.open(study_id).about().title})

    @app.callback(Input({"remove": ALL}, "n_clicks"), study, prevent_initial_call=True)
    def remove(_: object, study_id: str) -> None:
        which, folder = clicked()["remove"].partition("/")[0], workspace.open(study_id)
        remove_uploads(folder, {upload.stored for upload in folder.setup().models} if which == "models" else {which})
        changed()

    @app.callback(Input({"retry": ALL}, "n_clicks"), study, prevent_initial_call=True)
    def retry(_: object, study_id: str) -> None:
        Job(workspace.open(study_id), KINDS[clicked()["retry"]]).forget()
        changed()

    @app.callback(
        Input("match-apply", "n_clicks"),
        State("match-task", "value"),
        State("match-model", "value"),
        study,
        prevent_initial_call=True,
    )
    def match(_: object, task: str | None, label: str | None, study_id: str) -> None:
        clicked()
        if task is None or label is None:
            raise MtsimError("Choose both whose model it is, and the model.")
        _correct(workspace.open(study_id), {task: None if label == FIT else label})

    @app.callback(Input({"fit": ALL}, "n_clicks"), study, prevent_initial_call=True)
    def fit_instead(_: object, study_id: str) -> None:
        _correct(workspace.open(study_id), {unquote(clicked()["fit"]): None})
