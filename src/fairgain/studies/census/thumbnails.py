"""The pictures of the most exposed, which only the page of --show-values holds."""

import pandas as pd

from fairgain.data.dataset import Dataset
from fairgain.data.images.thumbnails import thumbnail

_MOST_SHOWN = 24


def thumbnails_of(dataset: Dataset, ranked: pd.DataFrame) -> dict[str, str]:
    """Return a data URI for each of the first people, of their most exposed record."""
    first = ranked[:_MOST_SHOWN]
    found = zip(first["user"], (thumbnail(dataset, row) for row in first["row"]), strict=True)
    return {user: uri for user, uri in found if uri}
