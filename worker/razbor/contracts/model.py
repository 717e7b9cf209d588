"""A model, pinned."""

from dataclasses import dataclass

DEFAULT_MODEL = "besktech/ru-jev"
DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_EMBEDDER = "none"


@dataclass(frozen=True)
class ModelRef:
    """A Hub id with its commit, or an absolute folder with a digest of its content."""

    name: str
    revision: str

    @property
    def is_folder(self) -> bool:
        return self.name.startswith("/")

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}"
