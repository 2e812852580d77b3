"""A table as a model sees it, for the search for duplicates.

"Great food!" and "GREAT FOOD!" are one text to a model, and two rows that differ only
in their row number are one row. So `_duplicates` does not compare the values that were
passed. It compares the tokens of texts, and leaves out the columns that go unused.
"""

from typing import NamedTuple

import numpy as np

from .._columns._association import bins_differ
from .._columns._bins import KEY
from .._columns._column import Column
from .._columns._encoder import Encoder
from .._columns._hashing import scramble
from .._columns._input import Input
from .._columns._reading import Reason
from .._columns._target import Target
from .._columns._tokens import tokenize
from .._columns._vocabulary import as_texts, token_keys
from .._utils._typing import Floats, Ints

#: Each token after its first makes a text this much less likely to recur by chance. So
#: "ok" and "no thanks" may be stock answers, and a sentence is not.
_CHANCE_PER_TOKEN = 0.2
#: The bins in which a date or a key is tested against the class.
_N_BINS = 10


class ComparedRows(NamedTuple):
    """A ``table`` whose rows are equal where a model cannot tell them apart.

    ``chance`` is (rows,), or 1. It multiplies how often chance would repeat a row, as
    judged by how common its values are. A text is rarer than that alone would say.
    """

    table: Input
    chance: Floats | float = 1.0


def compared_rows(table: Input, encoder: Encoder, columns: Ints) -> ComparedRows:
    """Return some rising columns, parsed, and with a hash of each text's tokens."""
    chosen, each = table.select(columns), encoder.category_columns
    if chosen.columns is None:
        return ComparedRows(chosen)
    compared, chance = list(chosen.columns), np.ones(table.shape[0])
    for i in np.flatnonzero(np.isin(columns, encoder.parsed)).tolist():
        compared[i] = encoder.reader(columns[i]).parsed(
            compared[i], table.names[columns[i]]
        )
    for i, c in enumerate(columns.tolist()):
        if c in each and each[c].ignores_values and compared[i].kind == "text":
            compared[i], n_tokens = as_token_hashes(compared[i])
            chance *= _CHANCE_PER_TOKEN ** np.clip(n_tokens - 1, 0, 20)
    return ComparedRows(Input(chosen.shape, columns=compared), chance)


def as_token_hashes(column: Column) -> tuple[Column, Ints]:
    """Return a number for each row's sequence of words, and the (rows,) lengths."""
    values, index = column.values, column.index
    if index is None:
        values, index = np.unique(values, return_inverse=True)
    used, index = np.unique(index, return_inverse=True)
    texts = [""] * int(used[0] < 0) + as_texts(values[used[used >= 0]].tolist())
    hashes, lengths = [], []
    for tokens in tokenize(texts, False):
        lengths.append(sizes := np.diff(tokens.indptr))
        places = np.arange(sizes.sum()) - tokens.indptr[:-1].repeat(sizes)
        keys = scramble(token_keys(tokens) + places.astype(np.uint64))
        hashes.append(np.diff(np.append(np.uint64(0), keys.cumsum())[tokens.indptr]))
    # A float holds 53 bits exactly.
    numbers = (np.concatenate(hashes) >> np.uint64(11)).astype(float)
    return Column("number", numbers[index]), np.concatenate(lengths)[index]


def used_columns(table: Input, target: Target, encoder: Encoder) -> Ints:
    """Return the columns but for the unused, serial numbers, and idle dates and keys.

    A serial number is left out even if it predicts the class, as it does when the
    copies of a rare class were appended to the table.
    """
    bins, idle = encoder.bins, list(encoder.unused)
    keys = encoder.column_of[bins.positions[bins.roles >= KEY]]
    each = table.select(keys).each_column() if len(keys) else []
    for c, column in zip(keys.tolist(), each, strict=True):
        reader = encoder.reader(c)
        if reader.reason == Reason.SERIAL or not (
            reader.parts
            or _predicts(reader.parsed(column, table.names[c]).as_numbers(), target)
        ):
            idle.append(c)
    return np.setdiff1d(np.arange(encoder.n_columns), idle)


def _predicts(values: Floats, target: Target) -> bool:
    """Whether the classes differ between some (rows,) values' deciles."""
    used = np.flatnonzero(target.weight())
    rank = np.unique(values[used], return_inverse=True)[1]
    counts = np.zeros((len(target.classes), _N_BINS))
    # A value counts once in each class, so that neither weights nor duplicates matter.
    cells = np.unique(rank * len(counts) + target.index[used])
    rank, labels = np.divmod(cells, len(counts))
    np.add.at(counts, (labels, rank * _N_BINS // (rank.max(initial=0) + 1)), 1)
    return bins_differ(counts)
