"""The templates of the HTML pages, in which users' text stays text."""

from collections.abc import Callable
from typing import Any

import jinja2

from fakehin.metric_names import NAMES
from fakehin.reports.cautions import FEW_ARTICLES, NO_VERDICT


def render(template: str, filters: dict[str, Callable[..., Any]], **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("fakehin.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = {"commas": "{:,}", "across": "{:.1%}", "percent": "{:.0%}", "figure": "{:.3f}"}
    pages.filters |= filters | {name: form.format for name, form in formats.items()}
    pages.filters["heading"] = lambda name: name[0].upper() + name[1:]
    # As globals, they reach imported macros too.
    pages.globals |= values | {"NAMES": NAMES, "FEW_ARTICLES": FEW_ARTICLES, "NO_VERDICT": NO_VERDICT}
    return pages.get_template(template).render()
