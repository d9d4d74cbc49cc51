"""The templates of the HTML pages, in which users' text stays text."""

import jinja2

from fakehin.metric_names import NAMES


def environment() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("fakehin.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "commas": "{:,}".format,
        "across": "{:.1%}".format,
        "percent": "{:.0%}".format,
        "figure": "{:.3f}".format,
    }
    pages.globals["NAMES"] = NAMES
    return pages
