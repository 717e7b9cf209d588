"""The report and the estimate, each as one file that needs nothing else."""

from datetime import UTC, datetime
from importlib.resources import files

from markupsafe import Markup

from razbor.contracts.estimate import Estimate
from razbor.contracts.language import Language, Translator
from razbor.contracts.report import Report
from razbor.reports import saving
from razbor.reports.templating import templates


def report_page(report: Report, language: Language) -> str:
    return _page(
        report.task.name, "form.html" if report.questions else "quality.html", language, report=report
    )


def estimate_page(estimate: Estimate, language: Language) -> str:
    title = Translator(language)(
        "Сколько работы возьмёт на себя razbor", "How much work razbor would take on"
    )
    return _page(title, "estimate.html", language, estimate=estimate, saving=saving)


def _page(title: str, body: str, language: Language, **content: object) -> str:
    style = (files("razbor.reports") / "static" / "report.css").read_text(encoding="utf-8")
    page = templates().get_template("standalone.html")
    return page.render(
        content, title=title, body=body, t=Translator(language), style=Markup(style), now=datetime.now(UTC)
    )
