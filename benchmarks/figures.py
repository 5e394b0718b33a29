"""What a benchmark reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    ours: float
    reference: float
    unit: str
    most: float | None = None  # the target: the highest acceptable ratio

    @property
    def ratio(self) -> float:
        return self.ours / self.reference

    def row(self) -> tuple[str, ...]:
        amounts = [f"{amount:{'.3g' if amount < 999 else '.0f'}} {self.unit}" for amount in (self.ours, self.reference)]
        target = "" if self.most is None else f"{self.most:g} ({'met' if self.ratio <= self.most else 'missed'})"
        return (self.measure, *amounts, f"{self.ratio:.2f}", target)


HEADINGS = ("MEASURE", "OURS", "REFERENCE", "RATIO", "TARGET")
