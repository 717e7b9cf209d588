"""How a checkpoint is to be trained, and how that went."""

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    epochs: int = Field(default=5, ge=1)
    learning_rate: float | None = Field(default=None, gt=0, lt=1, description="By default, to suit the base.")
    batch_rows: int = Field(default=16, ge=1)
    rivals: int = Field(default=3, ge=1, description="Wrong options that a row meets in one step.")
    keep_back: int | None = Field(default=None, ge=0, description="Rows of each task left for its threshold.")
    seed: int = Field(default=42, ge=0, lt=2**32)


class Epoch(BaseModel):
    """`accuracy` and `loss` are on the validation rows with every option, the loss after `temperature`."""

    number: int
    training_loss: float
    accuracy: float
    loss: float
    temperature: float


class Trained(BaseModel):
    epoch: int = Field(description="The epoch that was kept; 0 if none was better than the base.")
    quality: float = Field(description="On rows that it did not train on: accuracy, or MRR@10 for names.")
    temperature: float | None = None
