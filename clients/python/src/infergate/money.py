"""Prices and budgets. Amounts are sent as text, so nothing is rounded."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from .connection import Json

Amount = Decimal | int | float | str

BUDGET = "budget { period maxCost maxTokens spentCost spentTokens resetsAt }"
PRICE = "price { input cachedInput output }"


def _text(amount: Amount | None) -> str | None:
    return None if amount is None else str(amount)


@dataclass(frozen=True)
class Price:
    """For a million tokens. Cached ones cost what other input does, unless they have a price of their own."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None

    def to_input(self) -> Json:
        return {"input": _text(self.input), "cachedInput": _text(self.cached_input), "output": _text(self.output)}


def read_price(price: Json | None) -> Price | None:
    if price is None:
        return None
    return Price(Decimal(price["input"]), Decimal(price["output"]), Decimal(price["cachedInput"]))


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What may be spent in each calendar period, in UTC. It needs one bound or both."""

    max_cost: Amount | None = None
    max_tokens: int | None = None
    period: Literal["DAY", "WEEK", "MONTH"] = "MONTH"

    def to_input(self) -> Json:
        return {"period": self.period, "maxCost": _text(self.max_cost), "maxTokens": self.max_tokens}
