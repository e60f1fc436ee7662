"""How the users and the server train."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from fairgain.config import Config

Magnitude = Annotated[float, Field(ge=1e-6, le=1e6)]
"""A positive number whose square, and its inverse, fit a float32."""


class Training(Config):
    rounds: PositiveInt = 100
    cohort: PositiveInt = 100
    """The expected number of users in a round. With fewer users, all are in every round."""
    clip: Magnitude = 2.0
    """The largest norm of a user's update."""
    local_steps: PositiveInt = 4
    batch_size: PositiveInt = 8
    """Sequences in each of a user's steps."""
    learning_rate: Magnitude = 3.0
    units: PositiveInt = 64
    seed: NonNegativeInt = 0
