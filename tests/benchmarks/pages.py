"""Read the numbers and figures of a written page, whatever its words."""

import re


def table_numbers(page, holding=""):
    """Return the numbers in each table row of a page that holds some text."""
    return [
        [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", line)]
        for line in page.read_text("utf-8").splitlines()
        if line.startswith("|") and holding in line
    ]


def figures(page):
    """Return the files that a page shows."""
    links = re.findall(r"!\[.*?\]\((.+?)\)", page.read_text("utf-8"))
    return [page.parent / link for link in links]
