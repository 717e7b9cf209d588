"""An estimate in words that need no glossary, for the terminal and the page."""

from collections.abc import Iterator

from razbor.contracts.estimate import Contender, Estimate, QuestionEstimate, Saving, Workload
from razbor.contracts.language import Translator
from razbor.contracts.model import NONE_NAME

_DATED = ("old", "before drift")


def columns_of(estimate: Estimate) -> list[Saving]:
    """A task with no one rate of its own gets a column of its own."""
    own = estimate.as_written
    return [*estimate.rates, own] if own.max_error is None else estimate.rates


def hours(t: Translator, value: float) -> str:
    return t.number(value, 1 if 0 < value < 10 else 0)


def headline(t: Translator, estimate: Estimate) -> str:
    """If the task's own rule gives nothing, it goes on to the strictest rate that gives something."""
    own = estimate.as_written
    shown = [own] if own.accepted else [own, *[rate for rate in estimate.rates if rate.accepted][:1]]
    first, *looser = (_outcome(t, rate, estimate.workload) for rate in shown)
    return " ".join([first, *_on_top_level(t, estimate), *looser])


def _on_top_level(t: Translator, estimate: Estimate) -> Iterator[str]:
    """A tree's categories are often worth far more than its leaves."""
    for rate in (own for own in estimate.rates if own.max_error == estimate.as_written.max_error):
        for name, own in (rate.questions or {"": rate}).items():
            if own.levels and own.levels[0] > own.accepted:
                of, share = f" ({name})" if name else "", t.percent(own.levels[0], 0)
                yield t(
                    f"Одну только категорию верхнего уровня{of} он уверенно определяет у {share} обращений.",
                    f"It is sure of the top-level category alone{of} in {share} of requests.",
                )


def _outcome(t: Translator, own: Saving, load: Workload) -> str:
    if own.max_error is None:
        rule = t("При нынешних настройках", "As the task is set")
    else:
        rate = t.percent(own.max_error)
        rule = t(f"Если допустимо до {rate} неверных ответов", f"With up to {rate} of its answers wrong")
    if not own.accepted:
        return t(
            f"{rule}, razbor пока не сможет закрывать обращения без человека.",
            f"{rule}, razbor could not yet settle requests without a person.",
        )
    first, later = t.percent(own.at_first.alone, 0), t.percent(own.later.alone, 0)
    start = "" if first == later else t(f" (поначалу {first})", f" ({first} at first)")
    saved, whole = hours(t, own.later.hours), hours(t, load.hours)
    return t(
        f"{rule}, razbor разберёт без человека {later} обращений{start}. Это {saved} ч в месяц из {whole}.",
        f"{rule}, razbor would settle {later} of requests without a person{start}. "
        f"That is {saved} of {whole} hours a month.",
    )


def workload(t: Translator, load: Workload) -> str:
    volume, seconds = t.number(load.volume), t.number(load.seconds, int(load.seconds % 1 > 0))
    return t(
        f"Часы посчитаны из расчёта: обращений в месяц — {volume}, на разбор одного вручную — {seconds} с.",
        f"The hours assume {volume} requests a month, and {seconds} seconds of a person's time on each.",
    )


def assumptions(t: Translator, own: Saving) -> Iterator[str]:
    first, later = t.percent(own.at_first.audit), t.percent(own.later.audit)
    if own.at_first.audit > own.later.audit:
        yield t(
            f"Люди выборочно перепроверяют ответы: сначала {first}, а когда доля ошибок подтвердится — {later}. "
            "Это время в экономию не входит.",
            f"People spot-check the answers: {first} at first, and {later} once the error rate is confirmed. "
            "That time does not count as saved.",
        )
    elif own.later.audit:
        yield t(
            f"Люди выборочно перепроверяют {later} ответов. Это время в экономию не входит.",
            f"People spot-check {later} of the answers. That time does not count as saved.",
        )
    yield t(
        "Доля ошибок считается среди ответов, которые razbor дал сам. Он держит её с запасом, и риск её превысить — "
        "не больше одного шанса из десяти.",
        "The error rate is of the answers that razbor gives alone. It keeps a margin, so the risk of going "
        "over it is at most one in ten.",
    )
    if own.questions:
        yield t(
            "Допустимая доля ошибок относится к каждому вопросу отдельно. Если человеку остаётся хотя бы один "
            "вопрос, обращение в экономию не входит, хотя остальные уже заполнены.",
            "The error rate holds for each question apart. A request with even one question left to a person "
            "counts as saving nothing, though the others come filled in.",
        )
    yield t(
        "Каждое обращение из файла razbor разбирал, не зная ответа на него. Ошибкой считалось любое расхождение "
        "с файлом. Цифры верны с точностью до нескольких пунктов, пока новые обращения похожи на эти.",
        "razbor decided each request in the file without knowing its answer, and any difference from the file "
        "counted as wrong. The figures hold to within several points, while new requests are like these.",
    )


def cautions(t: Translator, estimate: Estimate) -> Iterator[str]:
    for question in estimate.questions:
        for caution in _of_question(t, question, estimate.rates):
            yield f"{question.name}: {caution}" if question.name else caution


def _of_question(t: Translator, own: QuestionEstimate, rates: list[Saving]) -> Iterator[str]:
    if not own.labels:
        yield t(
            "В файле нет ответов на этот вопрос. Считается, что на него всегда отвечает человек.",
            "The file has no answers to this question, so it counts as always left to a person.",
        )
        return
    if own.fair_since is not None:
        yield t(
            f"С {own.fair_since:%d.%m.%Y} ошибок стало больше, поэтому оценка дана по более поздним обращениям.",
            f"Errors rose from {own.fair_since} on, so the estimate rests on the later requests.",
        )
    if old := own.imported.unfair.get("old"):
        yield t(
            f"Обращения старше года ({t.number(old)}) годятся для обучения, но не для проверки. "
            "Возьмите выгрузку поновее.",
            f"Requests over a year old ({t.number(old)}) serve to teach razbor, but not to test it. "
            "Use a newer export, or --date-column none if nothing has changed since.",
        )
    if picked := sum(count for cause, count in own.imported.unfair.items() if cause not in _DATED):
        yield t(
            f"Часть ответов ({t.number(picked)}) не может говорить за весь поток и для проверки не годится.",
            f"Some answers ({t.number(picked)}) are no random sample of the flow, so razbor is not tested on them.",
        )
    if short := [rate for rate in rates if own.tested < (rate.least_labels or 0)]:
        rate, least, tested = (
            t.percent(short[-1].max_error),
            t.number(short[-1].least_labels),
            t.number(own.tested),
        )
        yield t(
            f"Мало примеров для проверки: {tested}. Чтобы ручаться за {rate} ошибок, нужно не меньше {least}, "
            "а обычно в несколько раз больше.",
            f"Too few examples to test on: {tested}. To vouch for {rate} wrong takes at least {least}, and usually "
            "several times more.",
        )


def speed_of(t: Translator, own: Contender) -> str:
    parts = []
    if own.texts_per_second is not None:
        parts.append(t.number(own.texts_per_second) + t(" текстов/с", " texts/s"))
    if own.pairs_per_second is not None:
        unused = "" if own.uses_model else t(", не пригодилась", ", not needed")
        pairs = t.number(own.pairs_per_second)
        parts.append(t(f"модель: {pairs} пар/с{unused}", f"model: {pairs} pairs/s{unused}"))
    return "; ".join(parts) or t("без нейросети", "no network to run")


def name_of(t: Translator, model: str) -> str:
    return t("нет", NONE_NAME) if model == NONE_NAME else model
