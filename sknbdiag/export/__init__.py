"""Take a fitted classifier out of Python: as JSON, or as SQL."""

from ._json import load, save
from ._sql import to_sql

__all__ = ["load", "save", "to_sql"]
