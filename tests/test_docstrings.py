"""Every public function says in numpydoc's form what it takes and what it returns."""

import inspect
import re

import pytest

import distnet

PUBLIC = {name: getattr(distnet, name) for name in distnet.__all__}
PUBLIC |= {f"plot.{name}": value for name, value in vars(distnet.plot).items()}


@pytest.mark.parametrize("name", [name for name, f in PUBLIC.items() if inspect.isfunction(f)])
def test_docstring_has_every_parameter_and_the_result(name):
    summary, *parts = re.split(r"\n\n([A-Z][\w ]+)\n-{4,}\n", inspect.getdoc(PUBLIC[name]))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    listed = "\n".join(sections.get(title, "") for title in ("Parameters", "Other Parameters"))
    entries = re.findall(r"^(\S.*?)(?: : .*)?\n    \S", listed, re.MULTILINE)
    described = {word.strip(" *") for entry in entries for word in entry.split(",")}
    parameters = inspect.signature(PUBLIC[name]).parameters
    takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())
    assert summary
    assert parameters.keys() <= described
    assert takes_any or described <= parameters.keys()
    assert re.fullmatch(r"[\w.\[\]| ]+(\n    \S.*)*", sections["Returns"])
