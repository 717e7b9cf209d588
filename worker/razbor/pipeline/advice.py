"""What is in the way of a task accepting rows, and what to do next. The desk shows it to people who read Russian."""

from razbor.contracts.report import Calibration
from razbor.contracts.wording import Wording
from razbor.store.tasks import Version


def advice(
    t: Wording, version: Version, calibration: Calibration | None, labels: int, fair: int
) -> str | None:
    if version.fit_error:
        return f"{t('Последнее обучение не удалось.', 'The last fit failed.')} {version.fit_error}"
    target, sentences = version.task.review.target, []
    if version.drift_at is not None:
        sentences.append(
            t(
                f"Поток изменился: {version.drift_at:%d.%m.%Y} проверки показали больше ошибок, чем допустимо, "
                "и прежняя разметка больше не задаёт порог.",
                f"Drift: on {version.drift_at:%Y-%m-%d} audits showed an accepted error above the target, "
                "so older labels no longer set the threshold.",
            )
        )
    if target is not None and version.threshold is None:
        sentences.append(
            t(
                f"При допустимой ошибке {t.percent(target)} ничего не принимается:",
                f"Nothing is accepted at max_error {target:g}:",
            )
        )
        sentences.append(_why_no_threshold(t, version, calibration, labels, fair))
    elif calibration is not None and (keys := ", ".join(calibration.unlearned)):
        sentences.append(
            t(
                f"Примеров срочного варианта ({keys}) мало, и за ним следит одна модель: это медленно и даёт ложные "
                "тревоги. Добавьте примеры командой `razbor learn --train-only`.",
                f"There are too few labels of the urgent {keys}, so the model alone watches for them, which is slow "
                "and raises false alarms. Add examples with `razbor learn --train-only`.",
            )
        )
    return " ".join(sentences) or None


def _why_no_threshold(
    t: Wording, version: Version, calibration: Calibration | None, labels: int, fair: int
) -> str:
    more = t(
        "Отвечайте на строки в разборе или загрузите размеченную историю командой `razbor learn`.",
        "Import labelled history with `razbor learn`, or answer reviews with `razbor review` or the desk.",
    )
    if not labels:
        return t(
            f"у задачи нет разметки, по которой можно проверить уверенность. {more}",
            f"the task has no labels to check its confidence against. {more} "
            "To accept rows unchecked, set review.min_confidence in the task.",
        )
    if version.fit_owed:
        return t("идёт обучение.", "a calibration is being fitted.")
    if calibration is None or calibration.labels_needed or calibration.quality is None:
        needed = calibration and calibration.labels_needed
        least = t(f", а нужно не меньше {needed}", f", and it takes at least {needed}") if needed else ""
        return t(
            f"для порога годятся {fair} из {labels} размеченных строк (история и контрольные проверки с нынешними "
            f"вариантами, на которых модель не обучалась){least}. {more}",
            f"{fair} of the task's {labels} labels are a fair sample (history and audits, given with "
            f"today's options, that the model was not trained on){least}. {more}",
        )
    offered = calibration.offered_error
    offer = (
        t(f" Для {t.percent(offered)} их хватает.", f" They do support max_error {offered:g}.")
        if offered
        else ""
    )
    return t(
        f"такой порог не подтверждается на годных для него строках ({calibration.fair_labels}).{offer} {more}",
        f"no threshold keeps that rate on the {calibration.fair_labels} fair labels.{offer} {more}",
    )
