"""Lint a client's request as the provider would take it, and refuse one that is at fault."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.notices import Notice
from thinkcli.core.secrets import Redactor
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.headers import with_client_headers
from thinkcli.serve.routing import Route


class FaultyRequestError(RefusalError):
    """A request that `--strict` refuses."""

    def __init__(self, route: Route, findings: Sequence[Notice]) -> None:
        listed = " ".join(map(finding_text, findings))
        message = f"thinkcli serve --strict refuses this request to {route.target}. {listed}"
        super().__init__(400, message, "request_at_fault")
        self.findings = findings


def finding_text(finding: Notice) -> str:
    return f"{finding.path or 'body'} ({finding.code}): {finding.message}"


def findings_in(body: Json, wire: ServedFormat, headers: Mapping[str, str], route: Route) -> list[Notice]:
    """Lint a request by the provider's rules for the client's wire, or for its own wire if it lacks that one."""
    from thinkcli.diagnose.lint import lint_request

    target = route.target_on(wire.name) or route.target
    findings = lint_request(body, wire.name, with_client_headers(target, wire, headers)).findings
    redactor = Redactor()
    redactor.body(body)
    return [replace(finding, message=redactor.text(finding.message)) for finding in findings]
