"""Imports go down only, and the core works without a window."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import napari_chromaseg

PACKAGE = Path(napari_chromaseg.__file__).parent
TOP_DOWN = [
    *("__main__", "cli", "widgets", "batch", "project", "io", "evaluation", "measurement"),
    *("samples", "learning", "palettes", "model", "images", "storage"),
    *("progress", "errors", "defaults"),
]
CORE = TOP_DOWN[TOP_DOWN.index("widgets") + 1 :]
MODULES = {
    path.relative_to(PACKAGE).with_suffix("").parts: path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def imported_names(parts, path):
    package = ".".join([PACKAGE.name, *parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def test_imports_go_down_only():
    upwards = [
        f"{'.'.join(parts)} imports {'.'.join(name)}"
        for parts, path in MODULES.items()
        for name in imported_names(parts, path)
        if name[0] == PACKAGE.name and TOP_DOWN.index(name[1]) < TOP_DOWN.index(parts[0])
    ]
    assert not upwards


def test_the_core_loads_neither_napari_nor_qt_nor_torch():
    core = [".".join([PACKAGE.name, *parts]) for parts in MODULES if parts[0] in CORE]
    program = f"import sys; [__import__(name) for name in {core}]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "napari_chromaseg.learning.hybrid" in loaded
    assert not {"napari", "qtpy", "magicgui", "superqt", "PyQt6", "PySide6", "torch"} & {*loaded}
