"""The order of imports. Those inside functions or under TYPE_CHECKING count, and so do modules named in strings."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from places import ROOT

# Each may import only those before it. docs/architecture.md lists the runtime's in the same order.
RUNTIME = [
    "version",
    "errors",
    "limits",
    "classes",
    "frames",
    "system",
    "kernels",
    "images",
    "model",
    "config",
    "camera",
    "ros",
    "mavlink",
    "vehicle",
    "sim",
    "products",
    "report",
    "control",
    "recording",
    "sources",
    "outputs",
    "loop",
    "replay",
    "build",
]
PACKAGES = {"underfoot": "runtime", "underfoot_export": "export", "underfoot_tools": "tools", "benchmarks": "."}
FILES = {
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__"): path
    for package, folder in PACKAGES.items()
    for path in (ROOT / folder / package).rglob("*.py")
}


def imported_by(module):
    package = module if FILES[module].name == "__init__.py" else module.rpartition(".")[0]
    names = []
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" if f"{base}.{alias.name}" in FILES else base for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names += re.findall(r"^(underfoot\w*\.[\w.]+):\w+$", node.value)
    return {name for name in names if name in FILES and name != module}


IMPORTS = {module: imported_by(module) for module in FILES}


def rank(module):
    package, *inner = module.split(".")
    if package != "underfoot":
        return len(RUNTIME) + list(PACKAGES).index(package)
    return RUNTIME.index(inner[0]) if inner else len(RUNTIME)


def test_each_part_imports_only_those_before_it():
    upward = [(module, other) for module in IMPORTS for other in IMPORTS[module] if rank(other) > rank(module)]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(FILES) > 200


def test_no_folders_of_a_package_import_each_other_in_a_circle():
    folders = {}
    for module, others in IMPORTS.items():
        own = tuple(module.split(".")[:2])
        folders.setdefault(own, set()).update({tuple(other.split(".")[:2]) for other in others} - {own})
    assert len(list(TopologicalSorter(folders).static_order())) == len(folders)


def test_few_modules_lie_loose_and_the_manual_lists_every_part_in_order():
    assert len(list((ROOT / "runtime/underfoot").glob("*.py"))) <= 12
    manual = (ROOT / "docs/architecture.md").read_text().partition("## The runtime")[2].partition("\n## ")[0]
    first_cells = "".join(re.findall(r"(?m)^\|([^|]*)\|", manual))
    assert re.findall(r"`(\w+)(?:/|\.py)`", first_cells) == RUNTIME
