"""Filling in the page. The template escapes all text, so a name never becomes markup."""

from base64 import b64encode
from collections import Counter
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined, Template

from ...io.tables import Row
from ...project.review import EXCLUDED
from .. import tables
from ..methods import foreground
from ..results import FAILED, Result, Results
from .paragraph import counted, methods_paragraph, references
from .plots import plots

_MOST_DOUBTFUL, _MOST_OVERLAYS = 12, 48
_MOST_SUMMARY_ROWS = 200


def report_html(results: Results, check: Any) -> str:
    """`check` is the summary of a spot check, or None."""
    summary = tables.group_rows(results)
    return _template().render(
        results=results,
        title=results.folder.resolve().parent.name + "/" + results.folder.resolve().name,
        states=Counter(result.state for result in results.images),
        misfits=results.misfits,
        plots=plots(tables.measures(results)),
        summary=summary[:_MOST_SUMMARY_ROWS],
        is_summary_cut=len(summary) > _MOST_SUMMARY_ROWS,
        has_groups=tables.has_groups(results),
        check=check,
        check_rows=check.table.to_dict("records") if check else [],
        overlays=_overlays(results),
        legend=foreground(results.classes.names),
        main_number=tables.main_number,
        left_out=[result for result in results.images if result.state in (EXCLUDED, FAILED)],
        settings=_settings(results),
        methods=methods_paragraph(results),
        references=references(results),
    )


@cache
def _template() -> Template:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        bytecode_cache=FileSystemBytecodeCache(),  # compiling takes as long as segmenting a photo
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {"number": tables.rounded, "data": _data_address, "counted": counted}
    return pages.get_template("report.html")


def _overlays(results: Results) -> list[Result]:
    """The most doubtful, and then some of each group in turn."""
    shown = [result for result in results.counted if result.thumbnail_path.exists()]
    doubtful = sorted(shown, key=lambda result: -(result.doubt or 0))
    if len(shown) <= _MOST_OVERLAYS:
        return doubtful
    groups: dict[str | None, list[Result]] = {}
    for result in shown:
        groups.setdefault(result.group, []).append(result)
    step = max(len(shown) // (_MOST_OVERLAYS * len(groups)), 1)
    in_turn = chain.from_iterable(zip_longest(*(group[::step] for group in groups.values())))
    chosen = dict.fromkeys(chain(doubtful[:_MOST_DOUBTFUL], filter(None, in_turn)))
    return list(chosen)[:_MOST_OVERLAYS]


def _settings(results: Results) -> Row:
    about, readings = results.about, [r.record.reading for r in results.counted if r.record]
    objects = [
        f"{name.replace('_', ' ')}: {_text(value)}"
        for name, value in about.get("objects", {}).items()
        if value is not None and name not in ("sorting", "judged_on")
    ]
    settings = {
        **results.made_by,
        **about["settings"],
        **results.options.to_json(results.folder),
        "classes": [f"{label} {name}" for label, name in results.classes.names.items()],
        "painted images": about.get("painted_images"),
        "objects": objects,
        "pixel size from": sorted({read["size_from"] or "none" for read in readings}),
        "intensity ratio": sorted({read["intensity_ratio"] or 1 for read in readings} - {1}),
    }
    return {k.replace("_", " "): _text(v) for k, v in settings.items() if v is not None and v != []}


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
