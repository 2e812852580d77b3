"""Read tables from files. Needs the ``cli`` extra."""

from ._read import read_table

__all__ = ["read_table"]
