"""The Jinja environment of the report and the desk."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from razbor.reports.plot import Plot
from razbor.reports.rates import growth_lines, heading_of, lines_of


def templates(*packages: str) -> Environment:
    """The templates of these packages, and the report's. All that they print is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "razbor.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(Plot=Plot, growth_lines=growth_lines, heading_of=heading_of, lines_of=lines_of)
    return environment
