"""Hide secrets in what is shown of a request."""

import re
from collections.abc import Mapping

MASK = "***"
_SECRET_NAME = r"(?i:key|token|secret|auth|sig|password|cookie)"


def mask_url(url: str) -> str:
    url = re.sub(r"(?<=://)[^/?#]*@", f"{MASK}@", url, count=1)
    return re.sub(rf"([?&][\w-]*{_SECRET_NAME}[\w-]*=)[^&]*", rf"\1{MASK}", url)


def mask_headers(headers: Mapping[str, str]) -> dict[str, str]:
    def masked(name: str, value: str) -> str:
        return re.sub(r"^(Bearer )?.*", rf"\1{MASK}", value, count=1) if re.search(_SECRET_NAME, name) else value

    return {name: masked(name, value) for name, value in headers.items()}
