"""The facts about a model that hold wherever it is served: its window, output limit, inputs and list price.

Each family has a file in `models/`, named after the first word of its ids, so a run reads only one.
"""

import datetime
import re
import tomllib
from functools import cache
from pathlib import Path

import msgspec

from thinkcli.core import paths
from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.rules import InputKind, Section

_FOLDER = Path(__file__).parent / "models"
_PREFIX = r".*(/|anthropic\.|openai\.)"
_SUFFIX = r"(-\d{4}-\d\d-\d\d|-\d{4,8})?(-preview)?(:.*)?$"


class ModelFacts(Section, frozen=True):
    """What is known of one model, from the catalog or from a server's own list. None means that it is not known."""

    window: int | None = None
    output: int | None = None
    inputs: tuple[InputKind, ...] | None = None
    price: Json | None = None

    def as_rules(self) -> Json:
        rules = without_none({"context_window": self.window})
        if self.output:
            rules["fields"] = {"clamp": {"max_tokens": [1, self.output]}}
        if self.inputs is not None:
            rules["inputs"] = {"image": "image" in self.inputs, "pdf": "pdf" in self.inputs}
        return rules


class _Family(Section, frozen=True):
    source: str
    date: datetime.date
    currency: str
    models: dict[str, ModelFacts]


def family_of(model: str) -> str:
    """Return the first word of a model's id."""
    return re.split("[^a-z]", model.lower(), maxsplit=1)[0]


def rules_for(model: str, priced_families: tuple[str, ...]) -> Json:
    """Return a model's facts as rules. Its list price is among them only if its family is one of those given."""
    name = re.sub(_PREFIX, "", model.lower())
    family = _load(family_of(name))
    if family is None:
        return {}
    by_name = {_plain(known): facts for known, facts in family.models.items()}
    facts = by_name.get(_plain(name))
    if facts is None:
        return {}
    rules = paths.merge(facts.as_rules(), {"facts_source": f"{family.source}, {family.date}"})
    if facts.price and family_of(name) in priced_families:
        rules["price"] = facts.price | {"currency": family.currency}
    return rules


def _plain(name: str) -> str:
    """Reduce an id to what its spellings share. Providers add dates, and write 4.5 or 4-5."""
    return re.sub(_SUFFIX, "", name).replace(".", "-")


@cache
def _load(family: str) -> _Family | None:
    path = _FOLDER / f"{family}.toml"
    if not family or len(family) > 20 or not path.is_file():
        return None
    return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), _Family)
