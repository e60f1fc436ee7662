"""The options of `fairgain analyze`."""

from fairgain.audit.config import Attacking
from fairgain.commands.options import Command
from fairgain.data.config import NumberLayout


class AnalyzeConfig(Command, Attacking, NumberLayout):
    """Measure risk, gain and unfairness from games that were played with any framework."""

    name = "analyze"
    function = "fairgain.commands.analyze.run:run_analyze"
    data_help = "A table with the columns game, user, member, loss and correct."
