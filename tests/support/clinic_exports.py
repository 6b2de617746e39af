"""One long table, saved in the shapes that clinics' systems give it."""

import pandas as pd

CONSTANTS = ["futime", "status", "trt", "age", "sex", "died"]


def as_stacked(table, folder):
    rows = table.melt(["id", "day", *CONSTANTS], var_name="PARAMCD", value_name="AVAL").dropna(subset="AVAL")
    rows = rows.assign(PARAM=rows.PARAMCD.str.upper(), CHG=rows.AVAL - 1).sort_values(["id", "day"], kind="stable")
    rows.to_csv(folder / "stacked.csv", index=False)
    return [folder / "stacked.csv"]


def as_redcap(table, folder):
    instance = table.groupby("id").cumcount() + 1
    scores, labs = table[["id", "day", "log_bili"]], table.drop(columns=["day", "log_bili", *CONSTANTS])
    forms = [
        form.assign(redcap_repeat_instrument=name, redcap_repeat_instance=instance, **{f"{name}_complete": 2})
        for name, form in {"scores": scores, "labs": labs}.items()
    ]
    rows = pd.concat([table.groupby("id", as_index=False)[CONSTANTS].first(), *forms]).sort_values("id", kind="stable")
    first = ["id", "redcap_repeat_instrument", "redcap_repeat_instance"]
    rows[[*first, *rows.columns.drop(first)]].to_csv(folder / "redcap.csv", index=False)
    return [folder / "redcap.csv"]


def as_three_files(table, folder):
    parts = {
        "scores": table[["id", "day", "log_bili"]],
        "labs": table.drop(columns=["log_bili", *CONSTANTS]),
        "patients": table.groupby("id", as_index=False)[CONSTANTS].first().iloc[::-1],
    }
    for name, part in parts.items():
        part.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in parts]
