"""What a check has found, by kind, with a few examples of each."""

from collections import Counter, defaultdict

ERROR, WARNING = "error", "warning"


class Findings:
    """An error stops training or teaches it something wrong. A warning may be meant."""

    def __init__(self, examples: int) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._most = examples

    def add(self, level: str, kind: str, example: object) -> None:
        self._counts[level, kind] += 1
        if self._counts[level, kind] <= self._most:
            self._examples[level, kind].append(str(example))

    @property
    def errors(self) -> int:
        return sum(count for (level, _), count in self._counts.items() if level == ERROR)

    @property
    def warnings(self) -> int:
        return self._counts.total() - self.errors

    def __str__(self) -> str:
        lines = []
        for (level, kind), count in sorted(self._counts.items(), key=lambda item: item[0][0] != ERROR):
            shown = self._examples[level, kind]
            more = [f"and {count - len(shown):,} more"] * (0 < len(shown) < count)
            lines += [f"{level}: {kind} ({count:,})", *(f"  {example}" for example in shown + more), ""]
        return "\n".join([*lines, f"{counted(self.errors, 'error')}, {counted(self.warnings, 'warning')}"])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "-"
