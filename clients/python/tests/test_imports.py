import ast
import graphlib
from pathlib import Path

import infergate


def imported_by(file: Path) -> set[str]:
    """The package's modules that a file imports anywhere: also in a function, or under TYPE_CHECKING."""
    modules: set[str] = set()
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            modules.update([node.module] if node.module else (alias.name for alias in node.names))
        elif isinstance(node, ast.ImportFrom):
            assert not (node.module or "").startswith("infergate"), f"{file.name} must use a relative import"
        elif isinstance(node, ast.Import):
            assert not any(a.name.startswith("infergate") for a in node.names), (
                f"{file.name} must use a relative import"
            )
    return modules


def test_modules_have_no_import_cycle() -> None:
    imports = {file.stem: imported_by(file) for file in Path(infergate.__file__).parent.glob("*.py")}
    assert "deployment" in imports["client"]
    graphlib.TopologicalSorter(imports).prepare()  # raises a CycleError that names the modules
