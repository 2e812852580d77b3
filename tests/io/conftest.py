import pytest

from sknbdiag.io import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes to a file, and read that."""

    def save_and_read(content, **options):
        file = tmp_path / "table"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(file, **options)

    return save_and_read


@pytest.fixture
def refusal(read):
    """Return the message, which must be one line, that refuses some content."""

    def message(content, **options):
        with pytest.raises(ValueError, match=r"\A[^\n]+\Z") as caught:
            read(content, **options)
        return str(caught.value)

    return message
