"""A model, pinned."""

from dataclasses import dataclass

DEFAULT_MODEL = "besktech/ru-jev"
DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NONE_NAME = "none"
"""As the name of a model or an embedder: do without one."""


@dataclass(frozen=True)
class ModelRef:
    """A Hub id with its commit, an absolute folder with a digest of its content, or a built-in model."""

    name: str
    revision: str

    @property
    def is_folder(self) -> bool:
        return self.name.startswith("/")

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else self.name


NO_MODEL = ModelRef(NONE_NAME, "")
# Stored tasks name these, so other weights or another reading of log-probabilities need another revision.
NAME_ENCODER = ModelRef("razbor:names", "1")
LOGPROBS = ModelRef("razbor:logprobs", "1")
