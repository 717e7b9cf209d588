"""What is in the way of accepting rows, and what to do next. The desk shows it to people who read Russian."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from razbor.contracts.labels import Unfair
from razbor.contracts.language import Translator
from razbor.contracts.report import Calibration
from razbor.contracts.result import Reason
from razbor.labels.fairness import Counts
from razbor.store.catalog.tasks import Learner, Version

_AUDITS_OVERDUE = timedelta(days=7)


@dataclass(frozen=True)
class Untested:
    """Rows that wait for a threshold of their own."""

    rows: Counter[str]
    """By reason."""
    answers_needed: int | None
    changed: int = 0
    """Those of the `unconfirmed` that wait for a change of options."""


@dataclass(frozen=True)
class Situation:
    version: Version
    learner: Learner
    calibration: Calibration | None
    counts: Counts
    untested: Untested
    fault: tuple[int, str] | None
    """A calibration that was set aside lately, and why."""
    oldest_audit: datetime | None


def advice(t: Translator, now: Situation) -> str | None:
    version, learner, calibration, sentences = now.version, now.learner, now.calibration, []
    if now.fault is not None:
        number, cause = now.fault
        sentences.append(
            t(
                f"Калибровку {number} не удалось использовать, поэтому задача обучается заново. {cause}",
                f"Calibration {number} could not be used, so the task is refitted from its labels. {cause}",
            )
        )
    if version.fit_error:
        failed = t("Последнее обучение не удалось.", "The last fit failed.")
        return " ".join([*sentences, failed, version.fit_error])
    if learner.fair_since is not None:
        sentences.append(_drift(t, learner.drift_at, learner.fair_since))
    if (target := learner.question.review.target) is not None and learner.threshold is None:
        sentences.append(
            t(
                f"При допустимой ошибке {t.percent(target)} ничего не принимается:",
                f"Nothing is accepted at max_error {target:g}:",
            )
        )
        sentences.append(_why_no_threshold(t, version, calibration, now.counts, target))
    elif calibration is not None:
        sentences += _limits(t, calibration)
    sentences += on_untested_rows(t, now.untested)
    if version.stream_run is not None and not learner.question.review.audit_share:
        sentences.append(on_unheld_run(t))
    if now.oldest_audit is not None and datetime.now(UTC) - now.oldest_audit > _AUDITS_OVERDUE:
        sentences.append(
            t(
                f"Контрольные проверки ждут ответа с {now.oldest_audit:%d.%m.%Y}, и без них рост ошибок не заметить.",
                f"Audits have waited since {now.oldest_audit:%Y-%m-%d}. Until they are answered, a rise in errors "
                "goes unnoticed.",
            )
        )
    return " ".join(sentences) or None


def by_question(said: Mapping[str | None, str | None], between: str = " ") -> str | None:
    """What holds for several questions is said once, with their names."""
    named = {own: [name for name in said if said[name] == own] for own in said.values() if own}
    return (
        between.join(
            own if len(names) == len(said) else f"{', '.join(map(str, names))}: {own}"
            for own, names in named.items()
        )
        or None
    )


def on_untested_rows(t: Translator, untested: Untested) -> list[str]:
    causes = {
        Reason.UNCONFIRMED: t(
            "Задание не похоже на разметку или не прошло проверку, и порог задачи за него не ручается. Ждут: {}.",
            "{} rows wait as `unconfirmed`: their job is unlike the task's labels or has failed its audits, so the "
            "task's threshold does not hold for them.",
        ),
        Reason.RECALLED: t(
            "Проверки показали слишком много ошибок, и принятые строки отозваны. Ждут: {}.",
            "{} accepted rows were `recalled`: audits showed too many errors in their job.",
        ),
        Reason.UNCALIBRATED: t(
            "Строки пришли до порога, а он задан по ответам на другие строки. Ждут: {}.",
            "{} rows stay `uncalibrated`: the threshold rests on answers to other rows than theirs.",
        ),
    }
    rows = untested.rows - Counter({Reason.UNCONFIRMED: untested.changed})
    sentences = [cause.format(t.number(rows[reason])) for reason, cause in causes.items() if rows[reason]]
    if untested.changed:
        sentences.append(
            t(
                "Список вариантов изменился, и прежняя разметка не ручается за строки, которых это может касаться. "
                "Ждут: {}.",
                "{} rows wait as `unconfirmed`: they may belong to an option that was added, split or removed, and "
                "labels from before that cannot tell.",
            ).format(t.number(untested.changed))
        )
    if untested.answers_needed is None:
        return sentences
    if untested.answers_needed >= untested.rows.total():
        return [
            *sentences,
            t(
                "Их слишком мало для своего порога: ответьте на все.",
                "They are too few for a threshold of their own, so answer them all.",
            ),
        ]
    if not untested.answers_needed:
        return [
            *sentences,
            t("Ответов набралось, идёт проверка.", "They have enough answers, and are being tested."),
        ]
    needed = t.number(untested.answers_needed)
    return [
        *sentences,
        t(
            f"Нужно ещё ответов на них: {needed}. Тогда razbor проверит для них свой порог и сам примет те, что его "
            "проходят, или попросит ещё.",
            f"It takes {needed} more answer{'s' * (untested.answers_needed > 1)} to them. razbor then tests a "
            "threshold of their own, and accepts those that clear it or asks for more.",
        ),
    ]


def on_unheld_run(t: Translator) -> str:
    return t(
        "Строки не похожи на разметку задачи, и ошибок может быть больше допустимого. "
        "При `audit: 0` они не задерживаются.",
        "Warning: these rows are unlike the task's labels, so more of them may be wrong than max_error allows. "
        "With `audit: 0` none is held.",
    )


def on_unfair(t: Translator, unfair: dict[Unfair, int]) -> str:
    causes: dict[Unfair, str] = {
        "picked": t("выбраны не случайно", "were not drawn at random"),
        "not blind": t("даны при виде подсказки модели", "were given in sight of the model's choice"),
        "other options": t("даны при других вариантах", "were given with other options"),
        "before drift": t(
            "относятся ко времени до смены потока или не имеют даты",
            "are from before the drift, or have no date",
        ),
        "old": t("старше года", "are over a year old"),
        "trained on": t("входили в обучение модели", "are texts that the model was trained on"),
        "repeated": t("повторяют документ", "repeat a document"),
    }
    return ", ".join(f"{t.number(count)} {causes[cause]}" for cause, count in unfair.items())


def _drift(t: Translator, drift_at: datetime | None, fair_since: datetime) -> str:
    if drift_at is None:
        return t(
            f"Поток изменился: с {fair_since:%d.%m.%Y} в истории больше ошибок, чем допустимо, и более ранняя "
            "разметка не задаёт порог.",
            f"Drift: from {fair_since:%Y-%m-%d} on the history shows an error above the target, so older labels "
            "do not set the threshold.",
        )
    return t(
        f"Поток изменился: {drift_at:%d.%m.%Y} проверки показали больше ошибок, чем допустимо, "
        "и прежняя разметка больше не задаёт порог.",
        f"Drift: on {drift_at:%Y-%m-%d} audits showed an accepted error above the target, "
        "so older labels no longer set the threshold.",
    )


def _limits(t: Translator, calibration: Calibration) -> list[str]:
    sentences = []
    if not calibration.guarded:
        sentences.append(
            t(
                "Калибровка сделана прежней версией razbor и не отличает незнакомые тексты. Обучите заново: "
                "`razbor calibration refit`.",
                "An earlier razbor fitted this calibration, so it does not tell unfamiliar texts or bad options. "
                "The next label brings a refit, and so does `razbor calibration refit`.",
            )
        )
    if keys := ", ".join(calibration.unlearned):
        sentences.append(
            t(
                f"Примеров срочного варианта ({keys}) мало, и за ним следит одна модель: это медленно и даёт ложные "
                "тревоги. Добавьте примеры командой `razbor learn --train-only`.",
                f"There are too few labels of the urgent {keys}, so the model alone watches for them, which is slow "
                "and raises false alarms. Add examples with `razbor learn --train-only`.",
            )
        )
    if keys := ", ".join(calibration.unreliable):
        sentences.append(
            t(
                f"Без человека не принимается: {keys}. По разметке ошибок там втрое больше допустимого.",
                f"Not accepted alone: {keys}. The labels show such choices to be wrong over three times the target.",
            )
        )
    return sentences


def _why_no_threshold(
    t: Translator, version: Version, calibration: Calibration | None, counts: Counts, target: float
) -> str:
    more = t(
        "Отвечайте на строки в разборе или загрузите размеченную историю командой `razbor learn`.",
        "Import labelled history with `razbor learn`, or answer reviews with `razbor review` or the desk.",
    )
    if not counts.labels:
        return t(
            f"у задачи нет разметки, по которой можно проверить уверенность. {more}",
            f"the task has no labels to check its confidence against. {more} "
            "To accept rows unchecked, set review.min_confidence in the task.",
        )
    if version.fit_owed:
        return t("идёт обучение.", "a calibration is being fitted.")
    if counts.unfair:
        more = f"{t('Из остальных', 'Of the others,')} {on_unfair(t, counts.unfair)}. {more}"
    if calibration is not None and calibration.skipped:
        skipped = t.number(calibration.skipped)
        more = t(
            f"Пропущенные строки ({skipped}) считаются ошибками, пока на них не ответят. {more}",
            f"{skipped} skipped reviews count as errors until they are answered. {more}",
        )
    if calibration is None or calibration.labels_needed or calibration.quality is None:
        needed = calibration and calibration.labels_needed
        least = t(f", а нужно не меньше {needed}", f", and it takes at least {needed}") if needed else ""
        return t(
            f"для порога годятся {counts.fair} из {counts.labels} размеченных строк{least}. {more}",
            f"{counts.fair} of the task's {counts.labels} labels are a fair sample{least}. {more}",
        )
    offer = _shallower_depth(t, calibration, target) + _looser_rates(t, calibration)
    return t(
        f"такой порог не подтверждается на годных для него строках ({calibration.fair_labels}).{offer} {more}",
        f"no threshold keeps that rate on the {calibration.fair_labels} fair labels.{offer} {more}",
    )


def _shallower_depth(t: Translator, calibration: Calibration, target: float) -> str:
    if not (
        top := next((own.levels[0] for own in calibration.rates if own.max_error == target and own.levels), 0)
    ):
        return ""
    share = t.percent(top, 0)
    return t(
        f" Если достаточно верхнего уровня (`review.depth: 1`), принималось бы {share} строк.",
        f" If the top level is enough, `review.depth: 1` would accept {share} of the rows.",
    )


def _looser_rates(t: Translator, calibration: Calibration) -> str:
    """With what each would accept: the least rate that holds may be worth next to nothing."""
    if (least := calibration.offered_error) is None or not calibration.offered_share:
        return ""
    rates = {
        own.max_error: own.accepted for own in calibration.rates if own.max_error > least and own.accepted
    }
    offers = [
        t(
            f"при {t.percent(rate)} принималось бы {t.percent(share, 0)}",
            f"max_error {rate:g} would accept {share:.0%}",
        )
        for rate, share in ({least: calibration.offered_share} | rates).items()
    ]
    return t(
        f" По этой разметке {', '.join(offers)} строк.",
        f" On these labels {', and '.join(offers)} of the rows.",
    )
