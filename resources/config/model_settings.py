"""The `[model]` and `[tuning]` sections. The server, its key and the default model come from the environment."""

from typing import Annotated, Literal

from pydantic import Field

from resources.config.source_settings import Section

Role = Literal["answer", "specialist", "reconciler", "linker", "labeller", "second_labeller", "adjudicator"]
Tokens = Annotated[int, Field(ge=0)]


class Budgets(Section):
    """For one investigation, hour of chat or report: in all, and in each phase."""

    total: Tokens = 120_000
    answer: Tokens = 25_000
    specialist: Tokens = 90_000
    reconciler: Tokens = 20_000
    linker: Tokens = 20_000

    def of(self, role: Role) -> int:
        return int(getattr(self, role, self.total))


class Price(Section):
    """For a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class ModelSettings(Section):
    timeout_seconds: float = Field(default=10, gt=0, le=3600)
    deadline_seconds: float = Field(default=30, gt=0, le=3600)
    in_flight: int = Field(default=6, ge=1, le=6)
    reply_tokens: int = Field(default=500, ge=50)
    cache_days: int = Field(default=30, ge=0)
    specialists: Literal["close", "always", "never"] = "close"
    # What a model sees stand-ins for: the names of components and their places, and any other words.
    hide_names: bool = False
    hide_words: list[Annotated[str, Field(pattern=r"\p{L}|\d[.:]\d")]] = []
    roles: dict[Role, Annotated[str, Field(min_length=1)]] = {}
    budgets: Budgets = Budgets()
    prices: dict[str, Price] = {}


class TuningSettings(Section):
    # A name on the Hugging Face hub, or a folder's whole path.
    base_model: str = Field(default="HuggingFaceTB/SmolLM2-135M-Instruct", min_length=1)
    # Each learns from one prompt.
    steps: int = Field(default=160, ge=1, le=100_000)
