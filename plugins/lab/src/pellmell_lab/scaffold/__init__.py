"""The files of a new plugin."""

import inspect
from pathlib import Path

import jinja2

import pellmell as pm
from pellmell_lab.scaffold.kinds.attributor import Vanished
from pellmell_lab.scaffold.kinds.environment import Catch
from pellmell_lab.scaffold.kinds.explorer import Softmax
from pellmell_lab.scaffold.kinds.filter import Gradient
from pellmell_lab.scaffold.kinds.fusion import Cautious
from pellmell_lab.scaffold.kinds.matcher import Nearest
from pellmell_lab.scaffold.kinds.memory import Trail
from pellmell_lab.scaffold.kinds.model import Drift
from pellmell_lab.scaffold.kinds.parameterization import Grid
from pellmell_lab.scaffold.kinds.sensor import Bright
from pellmell_lab.scaffold.kinds.support import Logged

_PERCEIVING = (Catch, Bright, Nearest, Trail, Vanished)
_DECIDING = (Grid, Gradient, Drift, Cautious, Logged, Softmax)
EXAMPLES: dict[str, type[pm.Component]] = {cls.kind: cls for cls in (*_PERCEIVING, *_DECIDING)}


def module_name(name: str) -> str:
    """The prefix keeps a plugin called `random` or `class` importable."""
    return "pellmell_" + name.lower().replace("-", "_").removeprefix("pellmell_")


def example_source(kind: str) -> str:
    return Path(inspect.getfile(EXAMPLES[kind])).read_text("utf-8")


def plugin_files(name: str, kind: str) -> dict[str, str]:
    """The text of each file, by its path in the plugin's folder."""
    module = module_name(name)
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        ".gitignore": "gitignore",
        f"src/{module}/__init__.py": "hooks.py",
        f"tests/test_{module}.py": "test.py",
    }
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "files"), keep_trailing_newline=True
    )
    jinja.globals.update(
        name=name, kind=kind, module=module, example=EXAMPLES[kind], contract=pm.CONTRACT
    )
    jinja.globals["plural"] = pm.Registry.plural(kind)
    files = {path: jinja.get_template(f"{file}.jinja").render() for path, file in templates.items()}
    return {**files, f"src/{module}/{kind}.py": example_source(kind)}
