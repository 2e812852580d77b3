"""``python -m sknbdiag``, which is the ``sknbdiag`` command."""

import sys

from ._cli import main

if __name__ == "__main__":
    sys.exit(main())
