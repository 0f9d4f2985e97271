"""Write docs/api.md from the docstrings: make docs"""

import inspect
import textwrap
from pathlib import Path

from docstring_parser import DocstringStyle, parse

import kentron
from kentron import plot
from kentron.algorithms.sites import Sites
from kentron.segmentation import Assignment, Model, Segmentation
from kentron.selection.choice import Choice
from kentron.selection.gap import Gap
from kentron.selection.knee import Elbow

PAGE = Path(__file__).with_name("api.md")
HEAD = """\
<!-- Written by make_api.py from the docstrings. Edit those, and run `make docs`. -->

# The Python API

Every name here is imported from `kentron`, except the results, which functions return. The
estimators also have scikit-learn's `get_params`, `set_params` and so on."""


def sections():
    """Each section's title, and its objects by name."""
    public = {name: getattr(kentron, name) for name in kentron.__all__ if name != "plot"}
    in_order = sorted(public.items(), key=lambda item: (item[0] != "KMeans", item[0].lower()))
    results = Assignment, Choice, Elbow, Gap, Model, Segmentation, Sites
    return {
        "Estimators": {name: item for name, item in in_order if inspect.isclass(item)},
        "Functions": {name: item for name, item in in_order if not inspect.isclass(item)},
        "Pictures": {f"plot.{name}": getattr(plot, name) for name in plot.__all__},
        "Results": {f"{result.__name__} object": result for result in results},
    }


def signature(name, function):
    """Without the annotations, since the docstring gives the types in words."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if inspect.isfunction(parameter.default):
            words.append(f"{parameter.name}=...")
        elif parameter.name != "self":
            words.append(str(parameter.replace(annotation=parameter.empty)).replace("'", '"'))
    return f"{name}({', '.join(words)})"


def bullet(term, description):
    return f"- {term}" + (f":\n{textwrap.indent(description, '  ')}" if description else "")


def field(entry):
    name = getattr(entry, "arg_name", None) or entry.type_name
    kind = f" ({entry.type_name})" if entry.type_name and entry.type_name != name else ""
    return bullet(f"`{name}`{kind}", entry.description)


def methods(owner):
    """Kentron's own documented methods. One that reads as in `KMeans` is only named."""
    lines, shared = [], []
    for name, method in inspect.getmembers(owner, inspect.isfunction):
        if name.startswith("_") or not method.__module__.startswith("kentron"):
            continue
        text, usual = inspect.getdoc(method), getattr(kentron.KMeans, name, None)
        if owner is not kentron.KMeans and usual and text == inspect.getdoc(usual):
            shared.append(f"`{name}`")
        elif text:
            lines.append(bullet(f"`{signature(name, method)}`", text))
    return lines + ([bullet(", ".join(shared), "As in `KMeans`.")] if shared else [])


def describe(name, item, is_called):
    yield f"### {name}"
    if not callable(item):
        yield f"```text\n{textwrap.fill(repr(item), 100)}\n```"
        return
    if is_called:
        call = textwrap.fill(signature(name, item), 100, subsequent_indent="    ")
        yield f"```text\n{call}\n```"
    text, _, examples = inspect.getdoc(item).partition("Examples\n--------\n")
    docstring = parse(text, DocstringStyle.NUMPYDOC)
    yield from filter(None, [docstring.short_description, docstring.long_description])
    lists = {
        title: [field(entry) for entry in docstring.meta if entry.args[0] == key]
        for title, key in {"Parameters": "param", "Attributes": "attribute"}.items()
    }
    lists["Returns"] = [field(entry) for entry in docstring.many_returns]
    lists["Methods"] = methods(item) if inspect.isclass(item) else []
    for title, lines in lists.items():
        if lines:
            yield f"**{title}**\n\n" + "\n".join(lines)
    if examples:
        yield f"```pycon\n{examples}\n```"


def render():
    index, body = ["| Section | Names |", "| --- | --- |"], []
    for title, items in sections().items():
        anchors = (name.lower().replace(".", "").replace(" ", "-") for name in items)
        links = (f"[`{name.split()[0]}`](#{to})" for name, to in zip(items, anchors, strict=True))
        index.append(f"| {title} | {', '.join(links)} |")
        body.append(f"## {title}")
        for name, item in items.items():
            body += describe(name, item, is_called=title != "Results")
    return "\n\n".join([HEAD, "\n".join(index), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
