"""Write the lines that set environment variables in the user's shell: PowerShell on Windows, and POSIX elsewhere."""

import os
import shlex
import sys
from collections.abc import Mapping

from thinkcli.serve.clients.launch import TOKEN_VARIABLE


def assignments(variables: Mapping[str, str]) -> list[str]:
    """Write one line for each variable. A token that the user chose is not shown: its variable is named instead."""
    users_token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    assign = _in_powershell if sys.platform == "win32" else _in_posix_shell
    return [assign(name, value, is_users_token=value == users_token) for name, value in variables.items()]


def _in_posix_shell(name: str, value: str, is_users_token: bool) -> str:
    if is_users_token:
        return f'export {name}="${TOKEN_VARIABLE}"'
    return f"export {name}={shlex.quote(value)}"


def _in_powershell(name: str, value: str, is_users_token: bool) -> str:
    if is_users_token:
        return f"$env:{name} = $env:{TOKEN_VARIABLE}"
    escaped = value.replace("'", "''")
    return f"$env:{name} = '{escaped}'"
