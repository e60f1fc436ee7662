"""Pictures as the vectors of a pretrained image model."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairgain.data.schema import ImageEncoder
from fairgain.data.tables.pretrained import pretrained, revision_of
from fairgain.errors import InputError

_EXAMPLE = "facebook/dinov2-small"


def image_encoder(name: str) -> ImageEncoder:
    """Return the model of that name or folder as it is now. It takes nothing from the data."""
    revision = revision_of(name)
    width = len(embed_picture(Image.new("RGB", (64, 64)), name, revision))
    return ImageEncoder(model=name, revision=revision, width=width)


def embed_picture(image: Image.Image, name: str, revision: str) -> NDArray[np.float32]:
    """Return its vector, of length 1. In a batch, the others could change its last digits."""
    import torch

    processor, model = _load(name, revision)
    with torch.inference_mode():
        outputs = model(processor(image, return_tensors="pt")["pixel_values"])
    if (pooled := outputs.get("pooler_output")) is None:
        pooled = outputs["last_hidden_state"][:, 0]
    vector = pooled.flatten()
    # After a ReLU all values are positive, and what all pictures share would use up the clip.
    return torch.nn.functional.normalize(vector - vector.mean(), dim=0).numpy()


@cache
def _load(name: str, revision: str) -> tuple[Any, Any]:
    try:
        model, report = pretrained(
            "AutoModel", name, revision, dtype="float32", output_loading_info=True
        )
    except ImportError as error:
        needed = "timm" if "timm" in str(error) else "a library"
        raise InputError(
            f"the encoder {name!r} needs {needed}, which is not installed; install it, or take a "
            f"model such as {_EXAMPLE}"
        ) from None
    model = getattr(model, "vision_model", model)  # CLIP and its like have a half for text.
    if model.main_input_name != "pixel_values" or model.config.is_encoder_decoder:
        raise InputError(f"{name!r} is no encoder of pictures; take one such as {_EXAMPLE}")
    # A classifier's files may lack the pooler, which transformers then fills at random.
    if any(key.startswith("pooler.") for key in report["missing_keys"]):
        model.pooler = None
    # Pillow's results do not depend on whether torchvision is installed.
    return pretrained("AutoImageProcessor", name, revision, backend="pil"), model.eval()
