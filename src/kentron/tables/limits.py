"""How much of a table is in memory at once, and how large it may be."""

BLOCK_BYTES = 16 * 2**20  # Of the rows that are read at once.
WHOLE_CELLS = 5_000_000  # A table within these two is one block, and its own sample.
WHOLE_BYTES = 128 * 2**20
SAMPLE_CELLS = 2_000_000
FEATURE_BYTES = 128 * 2**20  # Beyond this, features go to a temporary file.

MAX_COLUMNS = 5_000
MAX_CLUSTERS = 5_000
MAX_LINE = 2**26  # Characters.
MAX_BYTES = 2 * 1024**3  # These two bind only what cannot be read in blocks.
MAX_CELLS = 100_000_000

_WAY_OUT = "kentron cluster and assign take any size as Parquet, CSV or .npy."


def check_count_of_clusters(k: int) -> None:
    if not 1 <= k <= MAX_CLUSTERS:
        raise ValueError(f"k must be from 1 to {MAX_CLUSTERS:,}, not {k}.")


def check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"The file holds more than the limit of {MAX_BYTES / 1024**3:g} GiB for a format "
            f"that is read whole. {_WAY_OUT}"
        )


def check_columns(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or pass an array to kentron.KMeans."
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    """Check what is about to be held in memory at once."""
    check_columns(n_columns)
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns would be in memory at once, "
            f"and the limit is {MAX_CELLS:,} cells. {_WAY_OUT}"
        )
