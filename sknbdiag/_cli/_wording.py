"""The package's advice, reworded for someone who has flags and a file."""

#: Each phrase that the package marks with `advice`, and what the command says in its
#: place. A test keeps this in step with the package.
PHRASES = [
    ("groups", "--groups COLUMN"),
    ("cv=TimeSeriesSplit()", "--time rows"),
    ("pass {!r} as groups.", "pass --groups {!r}."),
    ("sort the rows by {!r} and pass cv=TimeSeriesSplit().", "pass --time {!r}."),
    (
        "To bin it, convert it, as with pd.to_numeric(column, errors='coerce'); if "
        "these are codes, name it in categorical_features.",
        "To bin it, mend it in the file; if these are codes, name it in --categorical.",
    ),
    (
        "If that is wrong, convert the column yourself.",
        "If that is wrong, mend it in the file.",
    ),
    (
        "Convert it, as with pd.to_datetime(column, format=...).",
        "Write them alike in the file, or pass --dayfirst or --no-dayfirst.",
    ),
    ("name it in a classifier's text_features.", "name it in --text."),
    ("name it in categorical_features.", "name it in --categorical."),
    (
        "Make them alike, as with pandas' dt.tz_localize.",
        "Write both with their offsets, or both without.",
    ),
    ("drop it and run again.", "drop it with --drop and run again."),
    ("name it in text_features.", "name it in --text."),
    ("Name it in text_features.", "Name it in --text."),
    (
        "Take it out of text_features, or convert it to strings.",
        "Take it out of --text.",
    ),
    ("pass {}, or drop other columns.", "leave other columns out with --drop."),
    ("oversampling, with class_weight to balance the classes.", "oversampling."),
    (
        "To balance classes, use class_weight; for repeats of one subject, pass "
        "groups.",
        "For repeats of one subject, pass --groups COLUMN.",
    ),
    ("Drop {}", "Drop {} with --drop"),
    (
        "Pass the table as that model gets it, after your encoding, or use this "
        "package's NaiveBayes, which takes any column.",
        "Leave it out with --drop, or run without --estimator.",
    ),
    ("its budget (max_memory)", "its memory"),
    ("its limit on time, which subsample=None lifts", "its limit on time"),
    (" See pair_coverage_.", ""),
    ("X", "The file"),
    (" Mend X, or set handle_unknown='ignore'.", ""),
    (
        "Refit with text_features=None, or write the model with export.save and "
        "predict in Python.",
        "Save a model with such a column in --categorical or in --drop, or predict "
        "with --model and --output.",
    ),
    (
        "Pass that encoder to load, as text_encoder.",
        "Name that encoder in --text-encoder.",
    ),
    ("estimator={}().", "--estimator {}."),
    (
        "y, which is past max_memory. Merge rare classes, lower max_order, raise "
        "max_memory, or use NaiveBayes.",
        "the target. Merge its rare classes, or choose another --target.",
    ),
]


def in_flags(phrase: str) -> str:
    """Reword a phrase. One that is not listed is an argument of ``read_table``."""
    if (listed := dict(PHRASES).get(phrase)) is not None:
        return listed
    name, _, value = phrase.replace("_", "-").partition("=")
    flags = {"True": f"--{name}", "False": f"--no-{name}"}
    return flags.get(value, f"--{name} {value}".strip())
