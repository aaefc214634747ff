"""Teaching kinds of objects by clicking a few of each."""

from collections import Counter

from ...measurement.objects.sorting import NOT_AN_OBJECT, PLAIN_KIND
from ..base import BaseWidget
from ..controls import Choice, Folded, labelled, note, row
from .census import Census
from .measures import described
from .tools import MARK, Tools

_ADVICE = "Choose or type a kind, and click a few objects of it. Sorting starts with two kinds."


class KindsPanel(Folded):
    def __init__(self, host: BaseWidget, census: Census, tools: Tools) -> None:
        self._census, self._tools = census, tools
        self.kind = Choice(tooltip="The kind that a click gives. Type a name for a new one.")
        self.kind.native.setEditable(True)
        self.kind.native.setInsertPolicy(self.kind.native.InsertPolicy.NoInsert)
        self.summary = note(_ADVICE)
        super().__init__(
            "Teach kinds",
            labelled("Kind", self.kind),
            row(
                tools.toggle("Click examples", MARK),
                host.button(
                    "Forget kinds", census.forget_kinds, "Remove all examples and thresholds"
                ),
            ),
            self.summary,
        )
        self.kind.native.currentTextChanged.connect(self._on_kind_chosen)
        census.updated.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        sorting, typed = self._census.sorting, self.kind.native.currentText() or PLAIN_KIND
        counts = Counter(example.kind for example in sorting.examples)
        names = dict.fromkeys([PLAIN_KIND, *counts, typed, NOT_AN_OBJECT])
        self.kind.offer([(name, name) for name in names], typed)
        self._on_kind_chosen(typed)
        taught = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        lines = [f"Examples: {taught}."] if counts else []
        lines += [f"{rule.kind}: {described(rule.limit)}." for rule in sorting.rules]
        self.summary.value = "\n".join(lines if len(counts) > 1 else [*lines, _ADVICE])

    def _on_kind_chosen(self, text: str) -> None:
        self._tools.kind = text.strip() or PLAIN_KIND
