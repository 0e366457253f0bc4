"""NDEx's networks, CX and CX2: JSON lists of aspects, whose edges refer to nodes by number."""

import itertools
import json
import os
import re
from collections import defaultdict
from typing import Any

import numpy as np

from distnet.errors import InputError
from distnet.formats.account import Account, shown
from distnet.formats.files import first_bytes, read_text
from distnet.formats.labels import as_arrow
from distnet.formats.limits import MAX_JSON_BYTES
from distnet.formats.networks.pairs import Pairs
from distnet.formats.networks.threshold import Threshold
from distnet.formats.read_options import ReadOptions
from distnet.store.address import Address

Aspects = dict[str, list[Any]]


def is_cx(path: Address) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{", first_bytes(os.fspath(path))) is not None


def add_cx(path: Address, pairs: Pairs, options: ReadOptions) -> Account:
    """Add a network's nodes and edges to `pairs`."""
    url = os.fspath(path)
    document = _parsed(url)
    try:
        aspects = _aspects(document)
        account = Account(url, "CX2" if "CXVersion" in document[0] else "CX")
        names = _node_names(aspects, account.format)
        edges = aspects["edges"]
        if options.min_score is not None:
            threshold = Threshold(options.obey("min_score"))
            attribute = options.obey("weight_column", url) or "weight"
            scores = _scores(aspects, account.format, attribute, url)
            is_out = threshold.fails(np.array(scores))
            threshold.require_same_scale(account)
            account.leave_out(threshold.reason, is_out.sum())
            edges = list(itertools.compress(edges, ~is_out))
        if absent := {edge[end] for edge in edges for end in "st"} - names.keys():
            raise InputError(f"{url} has an edge to the node {shown(min(absent))}, which it lacks.")
        pairs.genes.encode(as_arrow(list(names.values())))
        sources, targets = (as_arrow([names[edge[end]] for edge in edges]) for end in "st")
        pairs.add(sources, targets, account)
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{url} is JSON, but not a CX or CX2 network ({shown(repr(error))})."
        ) from None
    return account


def _parsed(url: str) -> Any:
    text = read_text(url, MAX_JSON_BYTES)
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{url} nests far deeper than CX does.") from None
    except ValueError as error:
        raise InputError(f"{url} is not valid JSON, or is cut short: {error}") from None


def _aspects(document: list[dict[str, Any]]) -> Aspects:
    """An aspect may come in several fragments."""
    aspects: Aspects = defaultdict(list)
    for fragment in document:
        for name, elements in fragment.items():
            if isinstance(elements, list):
                aspects[name] += elements
    return aspects


def _cx2_values(aspects: Aspects, aspect: str, attribute: str) -> list[Any]:
    """One attribute of each node or edge. It may have been declared with an alias and a default."""
    declared: dict[str, Any] = {}
    for declarations in aspects["attributeDeclarations"]:
        declared |= declarations.get(aspect, {}).get(attribute, {})
    key = declared.get("a", attribute)
    return [element.get("v", {}).get(key, declared.get("v")) for element in aspects[aspect]]


def _cx_values(aspects: Aspects, aspect: str, attribute: str) -> list[Any]:
    listed = aspects[f"{aspect.removesuffix('s')}Attributes"]
    values = {item["po"]: item["v"] for item in listed if item["n"] == attribute}
    return [values.get(element["@id"]) for element in aspects[aspect]]


def _node_names(aspects: Aspects, version: str) -> dict[Any, str]:
    """A node without a name goes by what it represents."""
    nodes = aspects["nodes"]
    if version == "CX2":
        choices = [_cx2_values(aspects, "nodes", name) for name in ("name", "represents")]
    else:
        choices = [[node.get(key) for node in nodes] for key in "nr"]
    return {
        node["id" if version == "CX2" else "@id"]: str(name or represents or "").strip()
        for node, name, represents in zip(nodes, *choices, strict=True)
    }


def _scores(aspects: Aspects, version: str, attribute: str, url: str) -> list[float]:
    values = (_cx2_values if version == "CX2" else _cx_values)(aspects, "edges", attribute)
    if all(value is None for value in values):
        raise InputError(
            f"The edges of {url} have no attribute {shown(attribute)} for --min-score. Name one "
            "with --weight-column."
        )
    return [np.nan if value is None else float(value) for value in values]
