"""How large a table may be. Each reader checks as early as its format lets it."""

MAX_BYTES = 2 * 1024**3
MAX_CELLS = 100_000_000
MAX_COLUMNS = 5_000
MAX_CLUSTERS = 5_000
MAX_FEATURE_VALUES = 400_000_000

_WAY_OUT = "Use a sample of it, or pass an array to kentron.KMeans."


def check_count_of_clusters(k: int) -> None:
    if not 1 <= k <= MAX_CLUSTERS:
        raise ValueError(f"k must be from 1 to {MAX_CLUSTERS:,}, not {k}.")


def check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"The file holds more than the limit of {MAX_BYTES / 1024**3:g} GiB. {_WAY_OUT}"
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or pass an array to kentron.KMeans."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The table has {n_rows:,} rows of {n_columns:,} columns, "
            f"and the limit is {MAX_CELLS:,} cells. {_WAY_OUT}"
        )


def check_features(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MAX_FEATURE_VALUES:
        raise ValueError(
            f"{n_rows:,} rows of {n_features:,} features pass the limit of "
            f"{MAX_FEATURE_VALUES:,} values. Use fewer rows, or --ignore text and category columns."
        )
