"""How the users and the server train."""

from typing import Annotated

from pydantic import Field, PositiveInt

from fairgain.options import Seeded

Magnitude = Annotated[float, Field(ge=1e-6, le=1e6)]
"""A positive number whose square, and its inverse, fit a float32."""


class FederatedSettings(Seeded):
    panel = "Training"

    rounds: PositiveInt = 100
    """Rounds of averaging."""
    cohort: PositiveInt = 100
    """The expected number of users in a round. With fewer users, all are in every round."""
    clip: Magnitude = 2.0
    """The largest norm of a user's update."""
    local_steps: PositiveInt = 4
    """A user's steps in a round."""
    batch_size: PositiveInt = 8
    """Passages in each of a user's steps."""
    learning_rate: Magnitude = 3.0
    """The users' step size."""
    units: PositiveInt = 64
    """The model's width."""
