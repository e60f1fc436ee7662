"""The two games and the census, as rules for who trains which shadow model."""

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.census.contrasts import BLOCK
from fairgain.shards.design import Design, Number


class MultiSample(Design):
    """Each game is one model, and every user is in it by their own fair coin."""

    name = "multi-sample"

    def models(self, games: int, users: int) -> int:
        return games

    def share(self, users: int) -> float:
        """Of the users, in a model."""
        return 0.5

    def members(self, model: int, users: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        return rng.random(users) < 0.5

    def model_of(self, games: int, users: int) -> NDArray[np.int64]:
        """The model that decides each game for each user, of shape (games, users)."""
        return np.repeat(np.arange(games)[:, None], users, axis=1)


class OneSample(Design):
    """Only the attacked user's membership varies.

    Models come in rounds: one on the base set alone, which is everybody's "out" game, and then
    one for each user, which is their "in" game.
    """

    name = "one-sample"

    def models(self, games: int, users: int) -> int:
        return games // 2 * (users + 1) + games % 2

    def share(self, users: int) -> float:
        return 1 / (users + 1)

    def members(self, model: int, users: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        return np.arange(1, users + 1) == model % (users + 1)

    def model_of(self, games: int, users: int) -> NDArray[np.int64]:
        rounds, is_in = np.divmod(np.arange(games)[:, None], 2)
        return rounds * (users + 1) + is_in * np.arange(1, users + 1)


class Blocks(Design):
    """The census. The models of a block share their seed, and each leaves out another part of
    the users. So they differ by little else, and are no independent games."""

    name = "blocks"

    def block(self, model: Number) -> Number:
        return model // BLOCK

    def members(self, model: int, users: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        # The shift makes each model as likely to be the one, whatever the number of users.
        return (rng.permutation(users) + rng.integers(BLOCK)) % BLOCK != model % BLOCK


class Quarters(Blocks):
    """A census of a block or two. Each model trains from a seed of its own, as the models of one
    seed would not show how far a score varies with the noise."""

    name = "quarters"

    def training_seed(self, seed: int, model: int) -> int:
        return self.seed(str(seed), model * BLOCK)


GAMES: dict[str, MultiSample | OneSample] = {
    each.name: each for each in (MultiSample(), OneSample())
}
