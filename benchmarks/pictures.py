"""Makes every picture in docs/images again, from the simulated Parkinson clinic in the real dashboard."""

from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.browsing import driving, served_page, studying

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WINDOW = {"width": 1280, "height": 960}
MARGIN = 8
PATIENT, OTHER = "P001", "P188"
EDGES = """parts => {
    const boxes = parts.map(part => part.getBoundingClientRect()).filter(box => box.height);
    const all = side => boxes.map(box => box[side] + (["top", "bottom"].includes(side) ? scrollY : 0));
    return [Math.min(...all("left")), Math.min(...all("top")), Math.max(...all("right")), Math.max(...all("bottom"))];
}"""


def save(page: Any, name: str, around: str = "") -> None:
    """The window, or all that the selector `around` finds. A palette keeps the file small."""
    page.mouse.move(0, 0)
    picture = Image.open(BytesIO(page.screenshot(full_page=bool(around))))
    if around:
        left, top, right, bottom = page.locator(around).evaluate_all(EDGES)
        picture = picture.crop((left - MARGIN, top - MARGIN, right + MARGIN, bottom + MARGIN))
    picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)
    print(name)


def show(page: Any, address: str) -> None:
    studying.visit(page, address)
    studying.finished(page)


def run(page: Any, button: Any) -> str:
    """The address of the study that the button makes."""
    button.click()
    driving.wait_for_run(page)
    driving.wait_for_result(page)
    studying.finished(page)
    return f"/study/{driving.study_id(page)}"


def main() -> None:
    with served_page() as (_, page):
        page.set_viewport_size(WINDOW)
        page.goto("/")
        study = run(page, page.get_by_role("button", name="Simulated Parkinson clinic"))
        save(page, "overview")

        show(page, f"{study}?view=task&task={PATIENT}")
        save(page, "patient", ".task-list, #task-courses")
        save(page, "alike", "#task-headline, .panel:has(> #ranking)")
        show(page, f"{study}?view=pair&task={PATIENT}&other={OTHER}")
        save(page, "pair", "#view-pair")
        show(page, f"{study}?view=groups")
        save(page, "groups", "#view-groups > .headline, #view-groups > .panel:nth-child(1 of .panel)")

        page.goto(f"{study}/setup")
        driving.expect(page.locator("#setup-verdict")).to_contain_text("Ready")
        save(page, "setup")

        show(page, study)
        show(page, run(page, page.get_by_role("button", name="Compare outcomes")) + "?view=groups")
        save(page, "outcomes", ".panel:has(> #survival)")


if __name__ == "__main__":
    main()
