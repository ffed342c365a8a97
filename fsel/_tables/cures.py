"""How to convert a column in the user's own library, for the messages that advise it."""

from typing import NamedTuple


class Cures(NamedTuple):
    """Code for each conversion. `{name}` stands for the column's name."""

    to_number: str  # drops padding, signs of currency or percent, and separators of thousands
    to_number_with_comma: str  # the same, where the comma is the decimal mark
    to_date: str
    to_category: str
    to_ordered: str
    to_dummies: str


def _like_pandas(module: str, column: str) -> Cures:
    """Return the cures of pandas or of Dask, where `column` is the code for a column's Series."""
    text = f"{column}.astype(str).str"
    digits = f'{text}.replace(r"[^-.eE0-9]", "", regex=True)'
    digits_and_comma = f'{text}.replace(r"[^-,eE0-9]", "", regex=True).str.replace(",", ".")'
    return Cures(
        to_number=f'{module}.to_numeric({digits}, errors="coerce")',
        to_number_with_comma=f'{module}.to_numeric({digits_and_comma}, errors="coerce")',
        to_date=f'{module}.to_datetime({column}, errors="coerce")',
        to_category=f'{column}.astype("category")',
        to_ordered=f"{column}.astype(pd.CategoricalDtype([...], ordered=True))",
        to_dummies=f"{module}.get_dummies",
    )


_POLARS_TEXT = "data[{name}].cast(pl.String).str"
_POLARS_CAST = ".cast(pl.Float64, strict=False)"

PANDAS = _like_pandas("pd", "data[{name}]")

# By the name of the table's package. A table from any other gets those of pandas.
CURES = {
    "pandas": PANDAS,
    "dask": _like_pandas("dd", "data[{name}]"),
    "pyarrow": _like_pandas("pd", "data[{name}].to_pandas()"),
    "polars": Cures(
        to_number=f'{_POLARS_TEXT}.replace_all("[^-.eE0-9]", ""){_POLARS_CAST}',
        to_number_with_comma=(
            f'{_POLARS_TEXT}.replace_all("[^-,eE0-9]", "").str.replace(",", "."){_POLARS_CAST}'
        ),
        to_date="data[{name}].str.to_datetime(strict=False)",
        to_category="data[{name}].cast(pl.Categorical)",
        to_ordered="data[{name}].cast(pl.String).cast(pl.Enum([...]))",
        to_dummies="data.to_dummies",
    ),
}


def cures_for(data: object) -> Cures:
    """Return the cures in the library that `data` comes from."""
    package = type(data).__module__.partition(".")[0]
    return CURES.get(package.removesuffix("_expr"), PANDAS)  # Dask 2024 has its frames in dask_expr
