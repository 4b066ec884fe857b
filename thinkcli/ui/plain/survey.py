"""Print the end of a run over several files."""

from collections.abc import Callable

from thinkcli.diagnose.survey import Survey
from thinkcli.ui.plain.output import warn
from thinkcli.ui.plain.reports import count_of

_NAMES_SHOWN = 3


def show_counts(survey: Survey, tell: Callable[[str], None]) -> None:
    """Print a line for each code, the commonest first, with the number of exchanges for each provider."""
    width = max(map(len, survey.counts), default=0)
    for code, counts in sorted(survey.counts.items(), key=lambda entry: -entry[1].total()):
        providers = ", ".join(f"{provider} {number:,}" for provider, number in counts.most_common())
        tell(f"{code:{width}} {counts.total():>5,}  {providers}")


def show_skipped(survey: Survey) -> None:
    for reason, names in survey.skipped.items():
        more = ", …" if len(names) > _NAMES_SHOWN else ""
        warn(f"Skipped {count_of(len(names), 'file')} ({reason}): {', '.join(names[:_NAMES_SHOWN])}{more}", "dim")
