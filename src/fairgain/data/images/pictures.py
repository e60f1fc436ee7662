"""Picture files as people save them, opened as they look in a viewer."""

import io
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from fairgain.data.reading import reading

Picture: TypeAlias = Path | bytes
"""A file, or its content."""

_SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png"),
    *(".ppm", ".tif", ".tiff", ".webp"),
    *(".heic", ".heif"),  # Pillow lacks these, and a phone's pictures must not be skipped.
)
_LEAST_DECODED = (512, 512)
"""A large JPEG is decoded at a fraction of its size, which is several times faster."""


def is_picture(path: Path) -> bool:
    """Return whether the file is named as a picture."""
    return path.suffix.lower() in _SUFFIXES


def open_picture(picture: Picture) -> Image.Image:
    """Return it upright and in RGB, with white behind whatever is transparent."""
    file, name = (picture, picture) if isinstance(picture, Path) else (io.BytesIO(picture), "bytes")
    # Of Pillow's other formats, EPS would start Ghostscript.
    formats = {own for end, own in Image.registered_extensions().items() if end in _SUFFIXES}
    with reading(name, "a picture"):
        try:
            with Image.open(file, formats=sorted(formats)) as image:
                image.draft(None, _LEAST_DECODED)
                return _in_rgb(ImageOps.exif_transpose(image))
        except (UnidentifiedImageError, SyntaxError):
            raise ValueError(
                "it is damaged or in no known format; save it as JPEG or PNG"
            ) from None
        except Image.DecompressionBombError:
            raise ValueError("it has too many pixels; save it smaller") from None


def pixels_of(image: Image.Image, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Return the whole image, stretched to the shape (channels, height, width)."""
    channels, height, width = shape
    image = image.convert("L" if channels == 1 else "RGB")
    image = image.resize((width, height), Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(image, np.uint8)).transpose(2, 0, 1)


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise ValueError("its pixels are floats of an unknown range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16 bits at 255, and not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
