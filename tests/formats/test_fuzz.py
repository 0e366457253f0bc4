"""Damaged files are read or refused, and nothing else."""

import contextlib
import gzip
import json
import os
import random

import h5py
import pytest
import scipy.sparse

from distnet.api.files import info
from distnet.errors import InputError
from tests.formats import test_expression as expression
from tests.formats import test_network as network
from tests.formats.test_clinical import LAYOUTS
from tests.formats.test_gene_names import HGNC
from tests.formats.test_mutations import MATRIX, maf
from tests.formats.test_table import SAVED_ANOTHER_WAY

ROUNDS = int(os.environ.get("DISTNET_FUZZ_ROUNDS", 20))
PIECES = [
    *(bytes([code]) for code in b"\t\t\n\n\r,; \"'#!-.0129[]{}:\x00\xff"),
    *(
        word.encode()
        for word in ["NA", "gene", "sample", "1e999", "\ufeff", "²", "İ", "null", "Total"]
    ),
]
SEEDS = {
    "MAF": ("mutations", maf("TP53 ITD TCGA-AA-0001-01 Somatic", "KRAS Silent P2")),
    "list": ("mutations", "P1\tTP53\nP2\tKRAS\nP3\t\n"),
    "0/1 matrix": ("mutations", MATRIX.to_csv()),
    "gzip": ("mutations", gzip.compress(MATRIX.to_csv().encode(), mtime=0)),
    "xlsx": ("mutations", SAVED_ANOTHER_WAY["xlsx"]),
    "zip": ("mutations", SAVED_ANOTHER_WAY["zip"]),
    "edge list": ("network", 'gene1,gene2,score\n"A",B,1\nB,C,2\n'),
    "SIF": ("network", "A pp B C\nD\nB pd C\n"),
    "STRING": ("network", network.STRING),
    "BioGRID": ("network", network.biogrid("A B physical 9606 9606")),
    "CX": ("network", json.dumps(network.CX)),
    "CX2": ("network", json.dumps(network.CX2)),
    "GMT": ("gene_sets", "a\t\tA\tB\nb\tna\tC\n"),
    "long sets": ("gene_sets", "set,gene\na,A\na,B\n"),
    "matrix": ("expression", expression.FRAME.to_csv(sep=";", decimal=",")),
    "GCT": ("expression", expression.GCT),
    "GEO": ("expression", expression.GEO + '"Sox2"\t1\t2\t3\n' + expression.GEO_END),
    "clinical": ("clinical", LAYOUTS["cBioPortal"][0].replace("|", "\t")),
    "GDC": ("clinical", LAYOUTS["GDC"][0].replace("|", ",")),
    "groups": ("groups", "patient,type\nP1,a\nP2,b\n"),
    "names": ("names", "TF\nSox2\nKlf4\n"),
    "pairs": ("edges", "TF\ttarget\timportance\nA\tx\t1.5\nB\ty\t0\n"),
    "signed matrix": ("edges", "A B\nx 1 0\ny -1 1\n"),
    "gene table": ("gene_table", HGNC),
}


def damaged(content, generator):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(data) + 1)
        stop = start + generator.choice([0, 0, 1, 1, 3, 10, 10**6])
        data[start:stop] = generator.choice([b"", data[start : start + 20] * 2, *PIECES])
    return bytes(data)


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_fails_only_with_an_input_error(write, name):
    kind, content = SEEDS[name]
    assert kind in info(write(content), kind)
    generator = random.Random(name)
    for index in range(ROUNDS):
        with contextlib.suppress(InputError):
            info(write(damaged(content, generator)), kind if index % 4 else None)


def test_a_misshapen_h5ad_fails_only_with_an_input_error(tmp_path):
    """Its nodes are changed, not its bytes: parsing those is the HDF5 library's work."""
    matrix, generator = scipy.sparse.csr_array(expression.FRAME.to_numpy()), random.Random(0)
    values = [None, 1, "text", [], [-1, 9], [0, 1, 2, 3], [0.5, 2], ["a", "a"], [[1, 2], [3, 4]]]
    assert "3 samples" in info(expression.write_h5ad(tmp_path / "cells", matrix))
    for _ in range(2 * ROUNDS):
        path = expression.write_h5ad(tmp_path / "cells", matrix, var={"gene_name": ["a", "b"]})
        with h5py.File(path, "r+") as file:
            file.visit((names := []).append)
            places = [(file, name) for name in names]
            places += [(file[name].attrs, key) for name in names for key in file[name].attrs]
            parent, key = generator.choice(places)
            del parent[key]
            if (value := generator.choice(values)) is not None:
                parent[key] = value
        with contextlib.suppress(InputError):
            info(path)
