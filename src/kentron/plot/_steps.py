"""Lloyd's algorithm, one half step at a time."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from kentron.algorithms import inputs, kmeans
from kentron.backends.checks import as_matrix, check_count, invalid
from kentron.backends.points import Array
from kentron.plot._style import FAINT, INK, colors, panels
from kentron.plot._view import View, dot_size, some_rows, view_of

_MOST_DOTS = 5000
_ROUNDING = 1e-9
_FRAME_MS, _LAST_FRAME_MS = 600, 2500


class Frame(NamedTuple):
    title: str
    centers: Array
    assigned_to: Array | None  # the centers that the rows are colored by


def steps(
    X: Any,
    n_clusters: int,
    *,
    init: inputs.Init = "k-means++",
    max_iter: int = 300,
    random_state: Any = None,
    max_panels: int | None = 8,
    gif: str | PathLike[str] | None = None,
    columns: Sequence[Any] | None = None,
    ax: Any = None,
) -> Any:
    """Draw a plain k-means run: the start, then each assignment and each move of the centers.

    The run is that of ``KMeans(search="off", n_init=1)`` on all the rows and columns. At most 5,000
    rows are drawn, along their principal components if there are more than two columns.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
        The rows.
    n_clusters, init, max_iter, random_state
        As for `kentron.KMeans`. ``init="random"`` leaves more to watch.
    max_panels : int or None, default=8
        A longer run shows its first steps and then its end. None shows every step.
    gif : path, optional
        Write the whole run to this animated GIF instead of drawing panels.
    columns : sequence of str, optional
        The columns' names, for the GIF's axes. By default, those of a data frame.
    ax : matplotlib.axes.Axes or array of them, optional
        The panels, or one Axes to divide into them. By default, a new figure.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, or pathlib.Path
        The panels, or the GIF's path.

    Examples
    --------
    >>> from kentron import plot
    >>> axes = plot.steps([[0], [2], [10], [14]], 2, init=[[0], [10]])
    >>> [ax.get_title() for ax in axes[:3]]
    ['Start', 'Assign 1: inertia 20', 'Move 1']
    """
    most = math.inf if max_panels is None else check_count("max_panels", max_panels, least=2)
    if gif is not None and Path(gif).suffix.lower() != ".gif":
        raise invalid("gif", gif, "a path that ends in .gif")
    if gif is not None and ax is not None:
        raise ValueError("A GIF is drawn on a figure of its own. Give either gif or ax.")
    view, X = view_of(X, 2, columns), as_matrix(X)
    frames = _observe(X, n_clusters, init=init, max_iter=max_iter, random_state=random_state)
    shown = some_rows(X.shape[0], _MOST_DOTS)
    scene = _Scene(view, X[shown], view.points[shown], frames)
    if gif is not None:
        return scene.animate(Path(gif))

    count = int(min(len(frames), most, np.size(ax) if np.size(ax) > 1 else most))
    numbers = [*range(count - 1), len(frames) - 1]
    axes = panels(ax, len(numbers), 4, (3.0, 2.7))
    for panel, number in zip(axes, numbers, strict=True):
        scene.draw(panel, number)
        scene.set_limits(panel)
        panel.set(xticks=[], yticks=[])
    return axes


def _observe(X: Any, n_clusters: int, **options: Any) -> list[Frame]:
    seen: list[tuple[int, Array, float]] = []
    kmeans.fit(
        X, n_clusters, n_init=1, search="off", on_step=lambda *step: seen.append(step), **options
    )
    # A run that `tol` or `max_iter` ends moves its centers once more, after the last observed step.
    step, centers, inertia = seen[-1]
    last = kmeans.fit(X, n_clusters, init=centers, max_iter=1)
    if last.inertia < inertia * (1 - _ROUNDING):
        seen.append((step + 1, last.centers, last.inertia))
    frames = [Frame("Start", seen[0][1], None)]
    for step, centers, inertia in seen:
        if step > 1:
            frames.append(Frame(f"Move {step - 1}", centers, frames[-1].centers))
        frames.append(Frame(f"Assign {step}: inertia {inertia:.4g}", centers, centers))
    return frames


class _Scene:
    def __init__(self, view: View, rows: Any, points: Array, frames: list[Frame]) -> None:
        self.view, self.rows, self.points, self.frames = view, rows, points, frames
        self.paths = np.array([view.place(frame.centers) for frame in frames])
        self.paints = colors(self.paths.shape[1], self.paths[-1])

    def set_limits(self, ax: Any) -> None:
        """They are the same in every frame."""
        ax.update_datalim(np.vstack([self.points, *self.paths]))
        ax.autoscale_view()
        self.view.set_aspect(ax)

    def draw(self, ax: Any, number: int, scale: float = 0.6) -> list[Any]:
        title, _, assigned_to = self.frames[number]
        ax.set_title(title, size=10, y=1)  # or Matplotlib measures the axes to place it
        paint: Any = FAINT
        if assigned_to is not None:
            paint = self.paints[kmeans.predict(self.rows, assigned_to).labels]
        size = scale * dot_size(len(self.points))
        dots = ax.scatter(*self.points.T, c=paint, s=size, alpha=0.7, linewidths=0, rasterized=True)
        # One line, with a gap after each center's trail.
        trails = np.pad(self.paths[: number + 1], ((0, 1), (0, 0), (0, 0)), constant_values=np.nan)
        (line,) = ax.plot(*trails.T.reshape(2, -1), color=INK, linewidth=1)
        size = scale * min(150, 2400 / len(self.paints))
        cross = {"marker": "X", "edgecolors": INK, "zorder": 3}
        return [dots, line, ax.scatter(*self.paths[number].T, c=self.paints, s=size, **cross)]

    def animate(self, path: Path) -> Path:
        figure = Figure(figsize=(6, 4.5), dpi=90, layout="constrained")
        canvas, ax = FigureCanvasAgg(figure), figure.add_subplot()
        self.set_limits(ax)
        self.view.label(ax)
        ax.set_title("Start", size=10, alpha=0)  # to keep its room
        canvas.draw()
        ax.set_autoscale_on(False)
        ax.title.set_alpha(1)
        empty_axes = canvas.copy_from_bbox(figure.bbox)

        def picture(number: int) -> Image.Image:
            canvas.restore_region(empty_axes)
            for artist in self.draw(ax, number, scale=1):
                ax.draw_artist(artist)
                artist.remove()
            ax.draw_artist(ax.title)
            image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            return image.quantize(128, Image.Quantize.FASTOCTREE)

        count = len(self.frames)
        picture(0).save(
            path,
            save_all=True,
            append_images=map(picture, range(1, count)),
            duration=[_FRAME_MS] * (count - 1) + [_LAST_FRAME_MS],
            loop=0,
        )
        return path
