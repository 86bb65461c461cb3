"""What a recipe's model scripts import. docs/models.md describes what they define."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


class ModelError(Exception):
    """The model, or what it was given, is at fault."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(" ".join(cause.split()))
        self.remedy = remedy


class ProviderUnavailable(Exception):
    """The wheel has the provider, and this system lacks its hardware or driver."""


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str | None  # numpy's name for it; None if the model does not say
    shape: Sequence[int | str | None] | None  # a dynamic size is its name, or None
    example: Sequence[int] | None = None  # a shape that is known to work, where `shape` is None


@dataclass(frozen=True)
class Session:
    """A model that is loaded on one provider, and has run once on its inputs."""

    answer: dict  # the outputs of that run, by name
    run: Callable[[], dict]  # runs it again
    taken: Sequence[str]  # the operator of each node that the provider runs
    fell_back: Sequence[str]
    low_precision: bool  # whether it computes in 8 or 16 bits
