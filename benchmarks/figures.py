"""What a benchmark reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    ours: float
    reference: float
    unit: str
    most: float | None = None  # the target: the highest acceptable ratio
    is_upper_bound: bool = False  # the method overstates the ratio, so it can show a target met, but never missed

    @property
    def ratio(self) -> float:
        return self.ours / self.reference

    @property
    def verdict(self) -> str:
        if self.most is None:
            return ""
        if self.ratio <= self.most:
            return "met"
        return "undecided" if self.is_upper_bound else "missed"

    def row(self) -> tuple[str, ...]:
        amounts = [f"{amount:{'.3g' if amount < 999 else '.0f'}} {self.unit}" for amount in (self.ours, self.reference)]
        target = "" if self.most is None else f"{self.most:g} ({self.verdict})"
        return (self.measure, *amounts, f"{'at most ' if self.is_upper_bound else ''}{self.ratio:.2f}", target)


HEADINGS = ("MEASURE", "OURS", "REFERENCE", "RATIO", "TARGET")
