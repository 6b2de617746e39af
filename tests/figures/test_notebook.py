from xml.etree import ElementTree

from figures.awkward import TITLE, X, awkward_study
from mtsim_core.api.study import get_comparison
from mtsim_core.presentation.text.sentences import overview_sentence


def test_the_summary_is_text_with_headline_checks_and_closest_pairs():
    study = awkward_study().weighted({X: 50}, mode="scale")
    summary = ElementTree.fromstring(study._repr_html_())
    size, headline = ("".join(line.itertext()) for line in summary.findall("p"))
    assert size == f"{TITLE}: 6 <i>cases, 2 features; explains <u>y</u>"
    assert headline.startswith(overview_sentence(get_comparison(study)))
    assert f"Warning: '{X}' takes over 99% of the weight" in summary.find("ul/li").text
    both_ways = ((study.distances() + study.distances().T) / 2).stack().loc[lambda distance: distance > 0]
    names, distance = (cell.text for cell in summary.find("table/tbody/tr"))
    assert (names, distance) == (" and ".join(both_ways.idxmin()), f"{both_ways.min():.3g}")
