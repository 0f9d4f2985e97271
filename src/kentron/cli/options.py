"""The options that several commands share."""

from typing import Annotated, Literal

import typer

_COLUMNS, _READING = "Preparing the columns", "Reading the file (detected unless given)"


def _names(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="A,B", help=help, rich_help_panel=_COLUMNS, show_default=False)


def _of_method(metavar: str, help: str, least: int | None = 0) -> typer.models.OptionInfo:
    return typer.Option(min=least, metavar=metavar, help=help, rich_help_panel="The method")


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, Excel, Parquet (or a folder of it), JSON Lines or .npy, compressed too; "
        "- for stdin.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, for scripts.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, metavar="N", help="Vary the random starts.")]

Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cuda fits on a GPU. It needs the gpu extra.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Fit on a Dask cluster. It needs the dask extra."),
]

Method = Annotated[
    str | None,
    _of_method(
        "NAME",
        "kmeans (the default), minibatch, kmedians or trimmed (for outliers), spherical (for "
        "directions), kprototypes (for categories), kernel (for odd shapes), isodata (finds its "
        "own k), constrained (limits the sizes) or geographic (the default for places).",
        least=None,
    ),
]
Trim = Annotated[
    float | None, _of_method("SHARE", "trimmed: the share to leave out. Default: 0.05.")
]
MinSize = Annotated[int | None, _of_method("ROWS", "constrained, isodata: the smallest cluster.")]
MaxSize = Annotated[int | None, _of_method("ROWS", "constrained: the largest cluster.", least=1)]
Kernel = Annotated[
    str | None, _of_method("NAME", "kernel: rbf (the default), poly, linear or neighbors.", None)
]
Gamma = Annotated[float | None, _of_method("X", "kernel: larger is more local.")]
MaxStd = Annotated[float | None, _of_method("X", "isodata: split a cluster that spreads more.")]
MinDistance = Annotated[float | None, _of_method("X", "isodata: merge centers that lie closer.")]

Columns = Annotated[list[str] | None, _names("Cluster on only these.")]
Ignore = Annotated[list[str] | None, _names("Do not cluster on these. Profiles still show them.")]
Categorical = Annotated[list[str] | None, _names("These are categories, even if they are numbers.")]
Text = Annotated[list[str] | None, _names("These are free text.")]
Weight = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="How much each row counts.", rich_help_panel=_COLUMNS),
]
Scale = Annotated[
    Literal["standard", "minmax", "robust", "none", "auto"] | None,
    typer.Option(
        metavar="HOW",
        help="standard (the default), minmax, robust, none or auto.",
        rich_help_panel=_COLUMNS,
    ),
]
Outliers = Annotated[
    Literal["clip", "fence", "keep"] | None,
    typer.Option(
        metavar="HOW",
        help="clip (the default), fence or keep wild values.",
        rich_help_panel=_COLUMNS,
    ),
]
Log = Annotated[
    bool, typer.Option(help="Take the logarithm of skewed amounts.", rich_help_panel=_COLUMNS)
]
Curves = Annotated[
    bool | None,
    typer.Option(help="The numbers are points of one curve.", rich_help_panel=_COLUMNS),
]
Shape = Annotated[
    bool,
    typer.Option("--shape", help="Compare curves by shape, not level.", rich_help_panel=_COLUMNS),
]

Coordinate = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Its column.", rich_help_panel=_READING),
]
Sheet = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A sheet's name or number.", rich_help_panel=_READING),
]
HeaderRow = Annotated[
    int | None,
    typer.Option(
        min=0, metavar="N", help="The header's row; 0 for none.", rich_help_panel=_READING
    ),
]
Separator = Annotated[
    str | None,
    typer.Option(metavar="CHAR", help="A character, tab or space.", rich_help_panel=_READING),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as cp1252 or gbk.", rich_help_panel=_READING),
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(metavar="MARK", help="point or comma.", rich_help_panel=_READING),
]
Dates = Annotated[
    Literal["day-first", "month-first"] | None,
    typer.Option(metavar="ORDER", help="day-first or month-first.", rich_help_panel=_READING),
]
