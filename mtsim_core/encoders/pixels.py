"""Image files to small squares of colour, as a person would see them."""

import io
import warnings
import zipfile
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from mtsim_core._utils.wording import listing
from mtsim_core.encoders.image_archive import ImageArchive, member_path
from mtsim_core.errors import MtsimError
from mtsim_core.limits import MEGABYTE, Limits
from mtsim_core.progress import Progress

SIDE = 64
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
MOST_NAMED = 5


def read_pixels(archive: ImageArchive, members: Sequence[zipfile.ZipInfo], progress: Progress) -> np.ndarray:
    """(images, SIDE, SIDE, 3) bytes. Nothing is unpacked to disk."""
    limits, needed = Limits.read(), len(members) * SIDE * SIDE * 3 // MEGABYTE
    limits.enforce("max_memory_mb", needed, f"{len(members):,} images would need about {needed:,} MB of memory")
    largest = max(members, key=lambda member: member.file_size)
    size = largest.file_size / MEGABYTE
    limits.enforce("max_image_mb", size, f"The image '{member_path(largest)}' is {size:,.1f} MB")
    pixels, bad = np.empty((len(members), SIDE, SIDE, 3), np.uint8), []
    for place, member in enumerate(members):
        if place % 100 == 0:
            progress("Reading the images", place, len(members))
        try:
            pixels[place] = _square(archive.archive.read(member), member_path(member), limits)
        except MtsimError:
            raise
        except Exception:  # decoders report damage by many kinds of exception
            bad.append(member_path(member))
            if len(bad) == MOST_NAMED:
                break
    if bad:
        more = ", and perhaps more" if len(bad) == MOST_NAMED else ""
        raise MtsimError(
            f"In '{archive.name}', {listing(bad)}{more} cannot be read as an image. "
            "Replace what is damaged, or remove its row from the table."
        )
    return pixels


def _square(content: bytes, name: str, limits: Limits) -> np.ndarray:
    # Pillow warns of odd metadata, and of sizes that our own limit decides on.
    with warnings.catch_warnings(action="ignore"):
        try:
            image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        except Image.DecompressionBombError:
            raise MtsimError(f"The image '{name}' has too many pixels to be opened. Scale it down.") from None
        megapixels = image.width * image.height / 1e6
        limits.enforce("max_image_megapixels", megapixels, f"The image '{name}' has {megapixels:,.1f} megapixels")
        image.draft(None, (2 * SIDE, 2 * SIDE))
        image = _in_eight_bits(ImageOps.exif_transpose(image))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip deep greys to white. Where the format fixes no range, the image's own is used."""
    if not image.mode.startswith(("I", "F")):
        return image
    greys = np.nan_to_num(np.asarray(image, np.float32))
    low, high = (0, 65_535) if image.mode.startswith("I;16") else (greys.min(), greys.max())
    return Image.fromarray(np.round((greys - low) * (255 / (high - low or 1))).astype(np.uint8))
