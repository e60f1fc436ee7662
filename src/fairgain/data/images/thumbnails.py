"""Small copies of a data set's images, for a page."""

import io
from base64 import b64encode

from PIL import Image

from fairgain.data.dataset import Dataset
from fairgain.data.images.pictures import open_picture

_SIZE = (128, 128)


def thumbnail(dataset: Dataset, row: int) -> str | None:
    """Return that row's image as a data URI, if it has one. The file's metadata stays behind."""
    if row < len(dataset.picture_files):
        image = open_picture(dataset.picture_files[row])
    elif dataset.features.ndim == 4:
        pixels = dataset.features[row]
        image = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    else:
        return None
    image.thumbnail(_SIZE)
    image.info.clear()
    image.save(content := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}"
