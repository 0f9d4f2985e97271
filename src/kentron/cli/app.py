"""The commands. The library is imported inside each, so that --help answers at once."""

import atexit
import gc
import io
import re
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from kentron.cli import options, printing
from kentron.cli.progress import progress_bar

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_READING = ("sheet", "header_row", "separator", "encoding", "decimal", "dates")
_CHOICES = (
    *("columns", "ignore", "categorical", "text", "weight"),
    *("scale", "outliers", "log", "curves", "shape"),
)


def _given(context: typer.Context, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := context.params[name]) not in (None, [])}


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *lines])


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"kentron {version('kentron')}")
        raise typer.Exit


@app.callback(
    epilog=_examples(
        "kentron cluster customers.xlsx",
        "kentron assign customers-segments/model.npz new.csv -o labeled.csv",
    )
)
def kentron(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the groups in a table, with k-means."""


@app.command(
    epilog=_examples(
        "kentron cluster customers.xlsx",
        "kentron cluster shops.csv -k 5 --ignore region,manager -o segments",
        "kentron cluster tickets.csv --text message -k 20",
        "kentron cluster meters.parquet --shape",
        "kentron cluster june.csv --from may-segments/model.npz",
    )
)
def cluster(
    context: typer.Context,
    file: options.File,
    k: Annotated[
        int | None,
        typer.Option(
            "-k", "--clusters", metavar="K", help="How many clusters. Chosen unless given."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="DIR", help="Where to write. Default: NAME-segments."
        ),
    ] = None,
    from_model: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="MODEL", help="Refit this model, keeping its cluster numbers."
        ),
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    text: options.Text = None,
    weight: options.Weight = None,
    scale: options.Scale = "standard",
    outliers: options.Outliers = "clip",
    log: options.Log = True,
    curves: options.Curves = None,
    shape: options.Shape = False,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Cluster a table's rows. Writes labels.csv, report.html and model.npz."""
    from kentron.segmentation import segment
    from kentron.segmentation.result import FILE_NAMES
    from kentron.tables.writing import check_targets

    stem = (
        "stdin" if file == "-" else re.sub(r"(\.[^.]+)?(\.(gz|bz2|xz|zip))?$", "", Path(file).name)
    )
    folder = output or Path(f"{stem}-segments")
    paths = [folder / name for name in FILE_NAMES]
    check_targets(paths, [_input_path(file), from_model])
    with progress_bar() as progress:
        given = _given(context, _CHOICES + _READING)
        result = segment(file, k, from_model=from_model, seed=seed, progress=progress, **given)
        result.save(folder, progress)
    printing.print_segments(result, paths, as_json)


@app.command(
    epilog=_examples(
        "kentron assign segments/model.npz new.csv -o labeled.csv",
        "kentron assign segments/model.npz new.xlsx > labeled.csv",
    )
)
def assign(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.npz, or its folder.")],
    file: options.File,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="The CSV file. Default: standard output."
        ),
    ] = None,
    as_json: options.Json = False,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Label new rows with a saved model. Columns are matched by name."""
    from kentron.segmentation import load
    from kentron.tables.writing import check_targets

    loaded = load(model)
    check_targets([output] if output else [], [_input_path(file), loaded.path])
    assignment = loaded.assign(file, **_given(context, _READING))
    if output is not None:
        assignment.save(output)
    elif not as_json:
        assignment.write(sys.stdout.buffer)
    printing.print_assignment(assignment, loaded, output, as_json)


@app.command(
    epilog=_examples(
        "kentron choose-k customers.xlsx", "kentron choose-k points.csv --max-k 30 --scale none"
    )
)
def choose_k(
    context: typer.Context,
    file: options.File,
    max_k: Annotated[
        int | None,
        typer.Option(min=2, max=400, metavar="K", help="The most to try. Default: as needed."),
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    text: options.Text = None,
    weight: options.Weight = None,
    scale: options.Scale = "standard",
    outliers: options.Outliers = "clip",
    log: options.Log = True,
    curves: options.Curves = None,
    shape: options.Shape = False,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Score each number of clusters, and say which fits. Writes no files."""
    from kentron.segmentation.count import sweep
    from kentron.segmentation.prepared import prepare
    from kentron.tables.reading import read_table
    from kentron.tables.roles import Choices
    from kentron.tables.table import Reading

    with progress_bar() as progress:
        table = read_table(file, Reading(**_given(context, _READING)))
        prepared = prepare(table, Choices(**_given(context, _CHOICES)))
        choice = sweep(prepared, max_k, seed, progress)
    printing.print_choice(choice, prepared, as_json)


def _input_path(file: str) -> Path:
    return Path("/dev/stdin" if file == "-" else file)


def main() -> None:
    """Run the command. A mistake ends in one line on standard error and a non-zero status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Imports make many objects and no garbage: collecting less saves a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if hasattr(signal, "SIGPIPE"):  # End quietly when a reader such as head has seen enough.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        message, status = error.format_message(), 2
        message += " See --help." if message else ""
    except OSError as error:
        message, status = (
            f"{error.filename}: {error.strerror}." if error.filename else str(error),
            1,
        )
    except MemoryError:
        message, status = "There is not enough memory. Use fewer rows or --columns.", 1
    except ValueError as error:
        message, status = str(error), 1
    if message:
        print(f"kentron: {printing.printable(message)}", file=sys.stderr)
    sys.exit(status)
