"""The flags that override the guesses made in reading a table."""

from functools import partial
from typing import Annotated

from fairgain.cli.options import option

_option = partial(option, "Reading the table")


Ignore = Annotated[list[str] | None, _option("Leave this column out. May repeat.", "COL")]
Numeric = Annotated[list[str] | None, _option("Read it as numbers. May repeat.", "COL")]
Categorical = Annotated[list[str] | None, _option("Read it as categories. May repeat.", "COL")]
Date = Annotated[list[str] | None, _option("Read it as dates. May repeat.", "COL")]
Text = Annotated[list[str] | None, _option("Read it as hashed words. May repeat.", "COL")]
Separator = Annotated[str | None, _option("Between fields: a mark, tab or space.", "MARK")]
Encoding = Annotated[str | None, _option("Such as utf-8, cp1252 or shift_jis.", "NAME")]
Decimal = Annotated[str | None, _option("The decimal mark: point or comma.", "MARK")]
Header = Annotated[str | None, _option("The line that names the columns, or none.", "LINE")]
Sheet = Annotated[str | None, _option("The sheet of an xlsx workbook.", "NAME")]
DateOrder = Annotated[str | None, _option("Of 01/02/03: dmy, mdy or ymd.", "ORDER")]
