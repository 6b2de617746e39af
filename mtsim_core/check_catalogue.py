"""What a study has to say about its own trustworthiness. Codes are stable, and docs/trust.md explains each."""

from dataclasses import dataclass
from typing import Any, Literal

Action = Literal["refit_weighted", "common_range", "other_model", "add_interactions", "switch_off", "first_window"]


@dataclass(frozen=True)
class Check:
    """A finding about how far a study can be trusted. docs/trust.md lists them all.

    Attributes
    ----------
    code : str
        Its stable name, for programs.
    message, remedy : str
        What was found, and what to do about it.
    level : {"warning", "note"}
        A warning needs a look. A note only records what was done.
    tasks, features : tuple of str
        Those that it is about.

    Examples
    --------
    >>> print(Check("few_rows", "Task 7 has 6 rows.", "Add rows."))
    Task 7 has 6 rows. Add rows.
    """

    code: str
    message: str
    remedy: str = ""
    level: Literal["warning", "note"] = "warning"
    tasks: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


@dataclass(frozen=True)
class CheckKind:
    """Called with a message, it gives a `Check`. With no `remedy` here, each check words its own.

    A flag stands in brackets of its own, which pages leave out.
    """

    code: str
    remedy: str = ""
    level: Literal["warning", "note"] = "warning"
    action: Action | None = None
    """How mtsim can apply the remedy itself"""

    def __call__(self, message: str, **details: Any) -> Check:
        return Check(self.code, message, **{"remedy": self.remedy, "level": self.level, **details})


# The table
ROWS_DROPPED = CheckKind("rows_dropped", "Fill those cells in if the rows should count.")
BLANKS = CheckKind("blanks", "Fill those cells in if the rows should count.", level="note")
MISSING_CODE = CheckKind("missing_code", "If it is a real value, untick it under Reading options (--not-missing).")
RESHAPED = CheckKind("reshaped", level="note")
UNMATCHED_ROWS = CheckKind("unmatched_rows", "Check that the files write their ids and visits alike.")
DUPLICATE_ROWS = CheckKind(
    "duplicate_rows", "Copies are held out together. If they come from a faulty join or export, remove them."
)
CARRIED_FORWARD = CheckKind(
    "carried_forward", "Leave such cells blank. The visits that were measured say all that is known."
)
SIMILAR_IDS = CheckKind("similar_ids", "They have been kept apart. If each pair is one, spell it in one way.")
REPEATED_VISITS = CheckKind("repeated_visits", level="note")
SPELLINGS_MERGED = CheckKind("spellings_merged", level="note")
CALENDAR_DATES = CheckKind("calendar_dates")
ONE_HOT_COLUMNS = CheckKind("one_hot_columns")
WILD_VALUE = CheckKind("wild_value", "The row has been kept. If that is a slip, correct it or leave it blank.")
IDENTIFIER = CheckKind("identifier", "Leave it out, unless it really measures something.")
COLUMNS_WITHHELD = CheckKind(
    "columns_withheld", "To use one all the same, name it among the attributes or the features.", level="note"
)
IDENTIFYING_COLUMNS = CheckKind(
    "identifying_columns", "Export without them, from the Export menu (--without-identifiers)."
)
TARGET_COPY = CheckKind(
    "target_copy", "Leave it out if it is another reading of the target: it would hide every other feature."
)
NEAR_DUPLICATE_FEATURES = CheckKind("near_duplicate_features", "Leave one of each pair out, and run again.")
CLASS_CHOSEN = CheckKind("class_chosen", level="note")
TASK_SET_ASIDE = CheckKind(
    "task_set_aside",
    "Have mtsim fit the mixed model (--model pooled), which takes tasks of one row and up.",
    action="other_model",
)
SELECTION = CheckKind("selection", "Do not carry the results over to everybody.")
FEW_ROWS = CheckKind("few_rows", "Add rows for them, or go by the intervals of their distances.")
CONSTANT_TARGET = CheckKind("constant_target", "Check those rows, or leave them out.")
IMPORTANCES_UNUSED = CheckKind("importances_unused", "List them among the features to use them.", level="note")

# Outcomes, periods and new tasks
OUTCOME_BLANK = CheckKind("outcome_blank", "Fill those cells in if the tasks should count.", level="note")
NO_LANDMARK = CheckKind("no_landmark", level="note", action="first_window")
PERIODS = CheckKind(
    "periods", "Each counts once when groups are tested against an outcome or an attribute.", level="note"
)
OUTSIDE_WINDOW = CheckKind("outside_window", "To use those visits too, run the study with a wider window.")
OUTSIDE_COHORT = CheckKind("outside_cohort", "Check the values and their units. Nothing is claimed beyond that range.")
FITS_NO_GROUP = CheckKind("fits_no_group", "Check its values, and do not rely on its neighbours or its probabilities.")

# Encoders
LATENT_FEATURES = CheckKind("latent_features")
LATENT_MEANINGS = CheckKind("latent_meanings", level="note")
CONCEPT_ACCURACY = CheckKind("concept_accuracy", level="note")
CONCEPTS_POOR = CheckKind("concepts_poor")

# Models that users bring
MODEL_FAILED = CheckKind("model_failed", "Mend the model and run again.")
MODEL_UNUSED = CheckKind("model_unused", "Put the task's name in the name of the file or key.")
MODELS_MIXED = CheckKind("models_mixed")
VERSION_MISMATCH = CheckKind("version_mismatch")
COLUMN_ORDER = CheckKind("column_order", "If it was fitted on another order, set the model's columns.")
PREDICTION_RANGE = CheckKind(
    "prediction_range",
    "Check that it predicts the target itself, in its unit, and gets the right columns.",
)
BLANKS_FILLED = CheckKind("blanks_filled", "To decide this yourself, give a model that fills in blanks.", level="note")
CLASS_MISSING = CheckKind("class_missing", "Explain another class, or disregard these distances.")
CLASSES_NUMBERED = CheckKind("classes_numbered")
NOT_VALIDATED = CheckKind("not_validated")

# How well models fit
NO_SIGNAL = CheckKind("no_signal", "Add features that bear on the target, or more rows.")
POOR_MODEL = CheckKind("poor_model", "Do not rely on their neighbours. Add rows or better features.")
LOSS_OVER_THRESHOLD = CheckKind("loss_over_threshold", "Give better models for them, or leave them out.")
SUSPICIOUS_FIT = CheckKind("suspicious_fit")
NO_IMPORTANCE = CheckKind("no_importance", "Treat its distances as saying only that it is flat.")
INTERACTIONS = CheckKind(
    "interactions",
    "Compare on the strongest pairs of features too (--interactions N).",
    action="add_interactions",
)
MODEL_CHOSEN = CheckKind("model_chosen", level="note")
NOISE_CARRIES_OVER = CheckKind("noise_carries_over", level="note")
BETTER_MODEL = CheckKind("better_model", action="other_model")

# The mixed model
NO_DIFFERENCES = CheckKind("no_differences", "A small difference may show with more visits.")
TOO_FEW_VISITS = CheckKind("too_few_visits", "Nothing, until they have more visits.", level="note")
COLLINEAR_FEATURES = CheckKind("collinear_features", "Leave one of them out, and run again.")
SECOND_TIME = CheckKind("second_time", "To compare along it, leave the other out.", level="note")
MORE_FEATURES_THAN_VISITS = CheckKind(
    "more_features_than_visits", "Compare on the few features that you care about most."
)
NO_NOISE = CheckKind("no_noise", "Check whether the target is constant, or was computed from the features.")
LATENT_SCALE = CheckKind("latent_scale", "If it is another kind of score, name that in the settings.", level="note")
CARRY_OVER = CheckKind("carry_over", level="note")
NOT_CONVERGED = CheckKind("not_converged", "Use fewer features, or choose the model 'forest'.")

# The comparison, under the weights in force
NO_EFFECT = CheckKind(
    "no_effect",
    "Give weight to features with a larger effect, or refit with the weighted features alone.",
    action="refit_weighted",
)
DOMINANT_FEATURE = CheckKind("dominant_feature", action="switch_off")
SCORE_WITHOUT_SIGNAL = CheckKind("score_without_signal", "Switch such a score off, and see what remains.")
LOW_COVERAGE = CheckKind("low_coverage", action="common_range")
NOT_ESTIMABLE = CheckKind("not_estimable", "Nothing, unless those features should vary.", level="note")
SAMPLED = CheckKind("sampled", level="note")

CHECKS = {kind.code: kind for kind in list(globals().values()) if isinstance(kind, CheckKind)}
