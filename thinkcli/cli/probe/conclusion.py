"""Turn a probe's checks into its JSON, its JUnit file and its exit status."""

from msgspec.structs import replace

from thinkcli.cli.probe.options import ProbeOptions
from thinkcli.core.jsontext import Json
from thinkcli.diagnose import baseline
from thinkcli.diagnose.checks import Check, any_failed
from thinkcli.ui.plain import junit, reports
from thinkcli.ui.plain.output import say_json


class Conclusion:
    """Reports a probe's results. It checks its files when it is made, so that a bad one costs no requests."""

    def __init__(self, options: ProbeOptions) -> None:
        self._options = options
        self._baseline = baseline.read_baseline(options.baseline) if options.baseline else None
        junit.check_target(options.junit)

    def draw(self, checks: list[Check], more: Json | None = None) -> int:
        """Report the checks, with `more` added to the JSON. Returns the exit status."""
        options = self._options
        result: Json = {"checks": checks} | (more or {})
        failed = any_failed(checks, options.strict)
        if self._baseline is not None:
            worse = result["regressions"] = baseline.regressions(self._baseline, checks)
            failed = bool(worse) or (options.strict and failed)
            if not options.as_json:
                reports.show_regressions(worse)
        if options.as_json:
            say_json(result)
        if options.strict:
            checks = [replace(check, result="fail") if check.result == "unsure" else check for check in checks]
        junit.write(checks, "thinkcli probe", options.junit)
        return int(failed)
