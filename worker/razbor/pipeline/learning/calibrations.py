"""Going back to a calibration, and Ru-Jev's calibration.json."""

from razbor.contracts.errors import CalibrationError, InputError, NotFoundError
from razbor.contracts.report import RuJevCalibration, Summary
from razbor.kinds.options.answers import choice_of
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations
from razbor.store.learning.calibrations import Fitted, Part


def roll_back(database: Database, version: Version, number: int) -> None:
    """It stays in use until enough new labels call for the next fit."""
    with database.transaction() as connection:
        calibrations.activate(connection, version, number)


def _words(version: Version) -> list[str]:
    if version.task.is_form:
        raise InputError("Ru-Jev's calibration.json holds one question, and this task has `questions`.")
    return list((choice_of(version.learners[0].question).question.shared_options or {}).values())


def import_file(database: Database, version: Version, given: RuJevCalibration) -> None:
    """A file brings no evidence, so it sets no threshold."""
    import numpy as np

    from razbor.deciding.options.classifier import Classifier
    from razbor.deciding.options.temperature import Temperature

    words = _words(version)
    if given.biases and not given.biases.keys() & set(words):
        raise InputError("None of the file's biases is for the words of one of this task's options.")
    biases = np.array([given.biases.get(option, 0.0) for option in words]) if words else None
    state = Classifier(Temperature(given.temperature, biases), len(words)).to_bytes()
    with database.transaction() as connection:
        calibrations.add(
            connection, version, {0: Part(Fitted(state), Summary(method="imported", guarded=True))}
        )


def export_file(database: Database, version: Version) -> RuJevCalibration:
    """The format holds a temperature and biases only: the blend and the threshold stay behind."""
    from razbor.deciding.options.classifier import Classifier

    words = _words(version)
    if version.calibration is None:
        raise NotFoundError(f"Task {version.task.name!r} has no calibration yet. Run `razbor learn` first.")
    with database.transaction() as connection:
        fitted = calibrations.fitted(connection, version)[0]
    try:
        plain = Classifier.from_bytes(fitted.state).temperature
    except CalibrationError as error:
        raise CalibrationError(
            f"Calibration {version.calibration} cannot be read. {error} Run `razbor calibration refit`."
        ) from error
    biases = {} if plain.biases is None else dict(zip(words, plain.biases.tolist(), strict=False))
    return RuJevCalibration(temperature=plain.temperature, biases=biases)
