"""pandas and xarray objects, arrays and Parquet files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from setcat_bayes.data.cells import cell_text, tidy
from setcat_bayes.data.limits import require_shape
from setcat_bayes.data.table import Cells, Table, Variable
from setcat_bayes.errors import InputError


def from_object(source: Any, name: str, *, keep_index: bool = False) -> Table:
    if hasattr(source, "to_dataframe") and getattr(source, "sizes", None):
        require_shape(name, int(np.prod(list(source.sizes.values()), dtype=object)), 1)
        is_dataset = hasattr(source, "data_vars")
        source = source.to_dataframe() if is_dataset else source.to_dataframe(name="score")
    elif isinstance(source, np.ndarray) and source.ndim == 2:
        source = pd.DataFrame(source).rename(columns=lambda place: f"item{place + 1}")
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"{name} must be a path, a DataFrame or an xarray object, got {type(source).__name__}."
        )
    return from_frame(source, name, keep_index=keep_index)


def from_frame(
    frame: pd.DataFrame, name: str, variables: Sequence[Variable] = (), *, keep_index: bool = False
) -> Table:
    """Named index levels become columns; so does a lone unnamed one that holds labels."""
    require_shape(name, *frame.shape)
    headers = [cell_text(label[-1] if isinstance(label, tuple) else label) for label in frame]
    columns = [column for _, column in frame.items()]
    labelled = keep_index or not pd.api.types.is_integer_dtype(frame.index)
    for level in reversed(range(frame.index.nlevels)):
        header = cell_text(frame.index.names[level])
        if header not in headers if header else labelled and frame.index.nlevels == 1:
            headers.insert(0, header)
            columns.insert(0, pd.Series(frame.index.get_level_values(level)))
    described = variables or [_variable(column) for column in columns]
    cells = [_cells(column) for column in columns]
    return Table.build(name, headers, cells, np.arange(2, len(frame) + 2), described)


def read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            require_shape(str(path), file.metadata.num_rows, file.metadata.num_columns)
            # Long ids with a blank among them would lose digits as floats.
            frame = file.read().to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from None
    return from_frame(frame, str(path))


def _cells(column: pd.Series) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, pd.StringDtype) or (isinstance(dtype, np.dtype) and dtype.char in "lqidf"):
        return pa.array(column, from_pandas=True)
    try:
        index, values = pd.factorize(column)
    except (TypeError, pa.ArrowException):  # cells that hold lists
        index, values = pd.factorize(column.map(cell_text))
    texts = pa.array([cell_text(value) for value in values], pa.string())
    return texts.take(pa.array(index, mask=index < 0))


def _variable(column: pd.Series) -> Variable:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return Variable(order=tuple(tidy(cell_text(level)) for level in column.dtype.categories))
    return Variable()
