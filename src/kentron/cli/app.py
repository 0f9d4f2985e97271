"""The commands. The library is imported inside each, so that --help answers at once."""

import re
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
    return {name: value for name in names if (value := context.params.get(name)) not in (None, [])}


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
        "kentron sites cities.csv -k 5 --weight population",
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
        "kentron cluster orders.csv --method trimmed --trim 0.02",
        "kentron cluster events/ -k 50 --scheduler tcp://localhost:8786",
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
    device: options.Device = None,
    scheduler: options.Scheduler = None,
    method: options.Method = None,
    trim: options.Trim = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    kernel: options.Kernel = None,
    gamma: options.Gamma = None,
    max_std: options.MaxStd = None,
    min_distance: options.MinDistance = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    text: options.Text = None,
    weight: options.Weight = None,
    scale: options.Scale = None,
    outliers: options.Outliers = None,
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
    """Cluster a table's rows. Writes labels.csv (or .parquet), report.html and model.npz."""
    from kentron.segmentation import load, segment
    from kentron.segmentation.methods import OPTIONS
    from kentron.segmentation.result import file_names
    from kentron.tables.writing import check_targets

    folder = output or _folder_for(file, "segments")
    paths = [folder / name for is_parquet in (False, True) for name in file_names(is_parquet)]
    earlier = None if from_model is None else load(from_model)
    check_targets(paths, [_input_path(file), earlier.path if earlier else None])
    with progress_bar() as progress:
        given = _given(context, ("method", "device", "scheduler", *OPTIONS, *_CHOICES, *_READING))
        result = segment(file, k, from_model=earlier, seed=seed, progress=progress, **given)
        result.save(folder, progress)
    printing.print_segments(result, [folder / name for name in result.file_names], as_json)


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
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv or .parquet file. Default: CSV on standard output.",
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
    with progress_bar() as progress:
        assignment = loaded.assign(file, progress=progress, **_given(context, _READING))
        if output is not None:
            assignment.save(output, progress)
    if output is None and not as_json:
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
    scale: options.Scale = None,
    outliers: options.Outliers = None,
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
    from kentron.segmentation.sample import Sample
    from kentron.tables.roles import Choices
    from kentron.tables.table import Reading

    with progress_bar() as progress:
        sample = Sample.of(file, Reading(**_given(context, _READING)), progress)
        prepared = prepare(sample, Choices(**_given(context, _CHOICES)))
        choice = sweep(prepared.rows.X, prepared.rows.fitting_weights, max_k, seed, progress)
    printing.print_choice(choice, prepared, as_json)


@app.command(
    epilog=_examples(
        "kentron sites customers.csv -k 3",
        "kentron sites cities.csv -k 5 --weight population --candidates rows",
        "kentron sites orders.xlsx -k 2 --candidates warehouses.csv",
    )
)
def sites(
    context: typer.Context,
    file: options.File,
    k: Annotated[int, typer.Option("-k", "--sites", metavar="K", help="How many sites.")],
    weight: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's demand. Default: 1.")
    ] = None,
    candidates: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Where a site may be: a table of places, or 'rows'. Default: anywhere.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Where to write. Default: NAME-sites."),
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    latitude: options.Coordinate = None,
    longitude: options.Coordinate = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
) -> None:
    """Choose where to put stores or depots. Writes labels.csv, sites.geojson and map.png."""
    from kentron.segmentation.siting import FILE_NAMES, site_table
    from kentron.tables.writing import check_targets

    folder = output or _folder_for(file, "sites")
    paths = [folder / name for name in FILE_NAMES]
    inputs = [_input_path(file), _input_path(candidates) if candidates else None]
    check_targets(paths, inputs)
    with progress_bar() as progress:
        progress("Choosing sites", 0, None)
        given = _given(context, ("weight", "candidates", "latitude", "longitude", *_READING))
        siting = site_table(file, k, seed=seed, **given)
        progress("Writing", 0, None)
        siting.save(folder, inputs)
    printing.print_sites(siting, paths, as_json)


def _input_path(file: str) -> Path:
    return Path("/dev/stdin" if file == "-" else file)


def _folder_for(file: str, ending: str) -> Path:
    name = Path(file).name or Path(file).resolve().name
    stem = re.sub(r"(\.[^.]+)?(\.(gz|bz2|xz|zst|zip))?$", "", name)
    return Path(f"{'stdin' if file == '-' else stem}-{ending}")
