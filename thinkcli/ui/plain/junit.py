"""Write checks as JUnit XML. It replaces only an earlier JUnit file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from thinkcli.core.errors import UsageError
from thinkcli.diagnose.checks import Check
from thinkcli.store import files
from thinkcli.ui.plain.output import inert

_JUNIT_START = rb"(?s)(\xef\xbb\xbf)?\s*(<\?xml.*?\?>)?\s*(<!--.*?-->\s*)*<testsuite"


def check_target(path: Path | None) -> None:
    """Check, before any work is done, that the report can be written and would replace only a JUnit file."""
    if path is None:
        return
    if files.holds_data(path) and not re.match(_JUNIT_START, next(files.read_chunks(path))):
        raise UsageError(
            f"--junit would replace {path}, which is no JUnit file.", "Name the report first: --junit out.xml."
        )
    files.check_writable(path)


def write(checks: Sequence[Check], suite: str, path: Path | None) -> None:
    """Write the checks as one test suite, if there is a `path`. An unsure result counts as skipped."""
    if path is None:
        return
    from xml.etree import ElementTree

    counts = Counter(check.result for check in checks)
    totals = {
        "tests": len(checks),
        "failures": counts["fail"],
        "errors": 0,
        "skipped": counts["skip"] + counts["unsure"],
    }
    root = ElementTree.Element("testsuites")
    attributes = {"name": suite} | {key: str(total) for key, total in totals.items()}
    cases = ElementTree.SubElement(root, "testsuite", attributes)
    for check in checks:
        owner = ".".join(filter(None, (check.provider, check.model))) or suite
        name = " ".join(filter(None, (check.name, check.fixture)))
        case = ElementTree.SubElement(cases, "testcase", classname=inert(owner), name=inert(name))
        if check.timing and check.timing.total is not None:
            case.set("time", str(check.timing.total))
        if check.result != "pass":
            detail = inert(check.detail)
            kind = "failure" if check.result == "fail" else "skipped"
            ElementTree.SubElement(case, kind, message=detail.partition("\n")[0]).text = detail
    ElementTree.indent(root)
    files.write(path, f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n')
