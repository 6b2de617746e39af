"""Simulated pictures of one shape each, and nine simulated viewers in three planted groups of taste."""

import io
import zipfile

import numpy as np
import pandas as pd
from scipy.special import expit

from mtsim_core._utils.extras import optional

IMAGES, SIDE = 600, 64
CONCEPTS = ("red", "large", "striped", "dark_ground", "framed")
TASTES = ({"red": 3, "large": 2}, {"red": -3, "striped": 2}, {"dark_ground": 3, "framed": -2})
"""For each group, what a concept adds to the log odds of liking a picture. Its absence takes as much away."""
GROUPS = {f"viewer_{number + 1}": number % len(TASTES) for number in range(9)}


def shapes_table(images: int = IMAGES) -> pd.DataFrame:
    """What each picture shows, and whether each viewer likes it."""
    random = np.random.default_rng(0)
    shown = pd.DataFrame(random.integers(2, size=(images, len(CONCEPTS))), columns=CONCEPTS)
    chances = [expit(sum(weight * (2 * shown[name] - 1) for name, weight in taste.items())) for taste in TASTES]
    likes = {viewer: (random.random(images) < chances[group]).astype(int) for viewer, group in GROUPS.items()}
    return pd.DataFrame({"image": [f"{number + 1:04}.png" for number in range(images)], **shown, **likes})


def shapes_zip(images: int = IMAGES) -> bytes:
    """The same bytes every time, so that a follow-up finds the images that the study ran on."""
    pillow, random, content = optional("PIL.Image"), np.random.default_rng(1), io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for row in shapes_table(images).to_dict("records"):
            with archive.open(zipfile.ZipInfo(f"shapes/{row['image']}"), "w") as file:
                pillow.fromarray(_picture(row, random)).save(file, "PNG")
    return content.getvalue()


def _picture(shows: dict, random: np.random.Generator) -> np.ndarray:
    """Place, outline and shades vary by chance."""
    picture = np.empty((SIDE, SIDE, 3))
    picture[:] = (60 if shows["dark_ground"] else 200) + random.normal(0, 15, 3)
    radius = random.uniform(17, 22) if shows["large"] else random.uniform(9, 13)
    down, across = np.indices((SIDE, SIDE)) - random.uniform(radius + 4, SIDE - radius - 4, (2, 1, 1))
    power = random.choice([1.5, 2, 6])
    inside = np.abs(down) ** power + np.abs(across) ** power <= radius**power
    picture[inside] = np.add((210, 60, 50) if shows["red"] else (50, 110, 210), random.normal(0, 20, 3))
    if shows["striped"]:
        picture[inside & (down % 6 < 2)] = 250
    if shows["framed"]:
        picture[:3] = picture[-3:] = picture[:, :3] = picture[:, -3:] = (220, 180, 40)
    return picture.clip(0, 255).astype(np.uint8)
