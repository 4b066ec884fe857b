"""The splitter that the library exports, whose callers may feed it lines as well as chunks."""

from thinkcli.core import splitter


class Splitter(splitter.Splitter):
    """Splits one response, on any wire. Feed it chunks, lines without their ends or an SDK's events, then close it.

    `status` is the response's HTTP status, and `notices` are earlier ones that the reply should carry.
    """

    takes_bare_lines = True
