"""The table of counts, and what has been read from it."""

import pandas as pd

from fairgain.arrays import Floats
from fairgain.data.config import TableOptions
from fairgain.data.given import name_of, source_of
from fairgain.data.sources import locate
from fairgain.data.tables.counts import doubts, read_amounts, read_entities
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.table import read_table
from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.studies.decide.config import DecisionConfig
from fairgain.studies.decide.summary import CountFacts


class Source:
    def __init__(self, config: DecisionConfig) -> None:
        data = config.data
        self.name, self.config = name_of(source_of(data)), config
        if isinstance(data, pd.DataFrame):
            self.table = read_frame(data)
        elif (path := locate(source_of(data))).is_dir():
            raise InputError(f"{path} is a folder; name the file that holds the counts")
        else:
            self.table = read_table(path, config.part(TableOptions))
        if not len(self.table):
            raise InputError("the table has no rows")
        self.entities = read_entities(self.table, config.id)
        self.notes = list(self.table.notes)
        self.columns: dict[str, Floats] = {}

    def counts(self, name: str) -> Floats:
        counts = self._read(name, "count")
        self.notes += doubts(self.table, self.table.find(name), counts)
        return counts

    def weights(self, name: str) -> Floats:
        return self._read(name, "weight")

    def facts(self) -> CountFacts:
        content = digest(self.entities, *self.columns.values())
        return CountFacts(self.name, len(self.entities), content, self.notes)

    def _read(self, name: str, what: str) -> Floats:
        column = self.table.find(name, f"{what} column")
        named = self.entities if self.config.id else None
        self.columns[column] = read_amounts(self.table, column, what, self.config.decimal, named)
        return self.columns[column]
