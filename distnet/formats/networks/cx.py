"""NDEx's networks, CX and CX2: JSON lists of aspects, whose edges refer to nodes by number."""

import json
import re
from collections import defaultdict
from typing import Any

import numpy as np

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import shown
from distnet.formats.files import first_bytes, opened, require_modest_expansion
from distnet.formats.labels import Names
from distnet.formats.limits import MAX_JSON_BYTES


def is_cx(url: str) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{", first_bytes(url)) is not None


def read_cx(url: str, attribute: str | None) -> tuple[str, list[str], Names, Array]:
    """The version, the nodes' names, the two names of each edge, and any `attribute` of each."""
    require_modest_expansion(url)
    with opened(url) as stream:
        if len(text := stream.read(MAX_JSON_BYTES + 1)) > MAX_JSON_BYTES:
            raise InputError(f"{url} has over {MAX_JSON_BYTES // 2**20:,} MB, which is the limit.")
    aspects: dict[str, list[Any]] = defaultdict(list)
    try:
        document = json.loads(text)
        for name, elements in (item for fragment in document for item in fragment.items()):
            aspects[name] += elements if isinstance(elements, list) else []
        is_cx2, nodes = "CXVersion" in document[0], aspects["nodes"]
        if is_cx2:
            labels = [_cx2_values(aspects, "nodes", key) for key in ("name", "represents")]
            scores = _cx2_values(aspects, "edges", attribute) if attribute else []
        else:
            labels = [[node.get(key) for node in nodes] for key in "nr"]
            own = {a["po"]: a["v"] for a in aspects["edgeAttributes"] if a["n"] == attribute}
            scores = [own.get(edge["@id"]) for edge in aspects["edges"]] if attribute else []
        names = {
            node["id" if is_cx2 else "@id"]: str(name or represents or "").strip()
            for node, name, represents in zip(nodes, *labels, strict=True)
        }
        ends = [edge[end] for edge in aspects["edges"] for end in "st"]
        absent, values = set(ends) - names.keys(), np.array(scores, float)
    except json.JSONDecodeError as error:
        raise InputError(f"{url} is not valid JSON, or is cut short: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise InputError(f"{url} is not a CX or CX2 network ({shown(repr(error))}).") from None
    if absent:
        raise InputError(f"{url} has an edge to the node {shown(absent.pop())}, which it lacks.")
    if attribute and np.isnan(values).all():
        raise InputError(
            f"The edges of {url} have no attribute {shown(attribute)} for --min-score. Name one "
            "with --weight-column."
        )
    edges = np.array([names[end] for end in ends], object).reshape(-1, 2)
    return "CX2" if is_cx2 else "CX", list(names.values()), edges, values


def _cx2_values(aspects: dict[str, list[Any]], aspect: str, attribute: str) -> list[Any]:
    """One attribute of each node or edge. It may have been declared with an alias and a default."""
    declared: dict[str, Any] = {}
    for declarations in aspects["attributeDeclarations"]:
        declared |= declarations.get(aspect, {}).get(attribute, {})
    key = declared.get("a", attribute)
    return [element.get("v", {}).get(key, declared.get("v")) for element in aspects[aspect]]
