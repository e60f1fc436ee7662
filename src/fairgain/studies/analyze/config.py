"""The options of `fairgain analyze`."""

from fairgain.audit.config import Attacking
from fairgain.data.config import NumberLayout
from fairgain.studies.options import CommandConfig


class AnalyzeConfig(CommandConfig, Attacking, NumberLayout):
    """Measure risk, gain and unfairness from games that were played with any framework."""

    name = "analyze"
    data_help = "A table with the columns game, user, member, loss and correct."
