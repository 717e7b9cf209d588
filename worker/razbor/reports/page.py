"""The report as one file that needs nothing else."""

from datetime import UTC, datetime
from importlib.resources import files

from markupsafe import Markup

from razbor.contracts.language import Language, Translator
from razbor.contracts.report import Report
from razbor.reports.templating import templates


def report_page(report: Report, language: Language) -> str:
    style = (files("razbor.reports") / "static" / "report.css").read_text(encoding="utf-8")
    page = templates().get_template("standalone.html")
    return page.render(report=report, t=Translator(language), style=Markup(style), now=datetime.now(UTC))
