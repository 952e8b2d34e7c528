"""What a release offered stays. Before one, run this file with python to add what is new to released.json."""

import inspect
import json
from pathlib import Path

import infergate

RELEASED = Path(__file__).with_name("released.json")


def parameters(function):
    """Each parameter as a signature writes it, but for its type and the value of its default."""
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*,"}
    found = inspect.signature(function).parameters.values()
    return [marks.get(p.kind.name, "") + p.name + ("" if p.default is p.empty else "=") for p in found]


def offered():
    """Every public name, with its parameters if it is a function."""
    names = {}
    for name in infergate.__all__:
        value = getattr(infergate, name)
        names[name] = []
        if not inspect.isclass(value):
            continue
        for base in value.__mro__[1:]:
            if not base.__module__.startswith("infergate") or base.__name__ in infergate.__all__:
                names[f"{name} is {base.__name__}"] = []
        for member, held in inspect.getmembers(value):
            ours = any(member in vars(base) for base in value.__mro__ if base.__module__.startswith("infergate"))
            if ours and (member in ("__init__", "__enter__") or not member.startswith("_")):
                names[f"{name}.{member}"] = parameters(held) if inspect.isfunction(held) else []
    return names


def still_takes(old, new):
    """Whether each call that the old parameters took is one that the new take."""

    def positional(names):
        return [name.rstrip("=") for name in names if not name.startswith("*")]

    def bare(name):
        return name.removeprefix("*,")

    was, now = set(map(bare, old)), set(map(bare, new))
    in_place = positional(new)[: len(positional(old))] == positional(old)
    kept = all(name in now or name + "=" in now for name in was)
    return in_place and kept and all(name.endswith("=") or name.startswith("*") for name in now - was)


def test_each_kind_of_break_is_found():
    assert still_takes(["a", "b=", "*,c"], ["a=", "b=", "c=", "*,d=", "**more"])
    for new in (["b=", "a="], ["a"], ["a", "b"], ["a", "*,b="], ["a", "b=", "*,c"]):
        assert not still_takes(["a", "b="], new)


def test_released_names_stay():
    now = offered()
    released = json.loads(RELEASED.read_text())
    assert [name for name, old in released.items() if name not in now or not still_takes(old, now[name])] == []


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(names)}" for name, names in sorted(offered().items()))
    RELEASED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
