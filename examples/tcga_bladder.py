"""Subtypes of 395 TCGA bladder cancers, by netNMF, from the files that pyNBS publishes.

    python examples/tcga_bladder.py -o bladder                # downloads 5 MB once; needs pooch
    python examples/tcga_bladder.py --data FOLDER -o bladder  # uses files that you already have

Open bladder/report.html afterwards. Downloading has been tested only against a local server; if
GitHub's paths or checksums differ, the script says so, and --data takes a clone of pyNBS.
"""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import distnet

PYNBS = "https://raw.githubusercontent.com/idekerlab/pyNBS/052e2bab28/Examples/Example_Data/"


class File(NamedTuple):
    path: str  # below PYNBS
    plain_name: str  # another name by which a folder may hold it
    sha256: str


FILES = {
    "mutations": File(
        "Mutation_Files/BLCA_sm_data.txt",
        "BLCA_mutations.txt",
        "2606cd721c593eda6956bafe5e89b4e033ded5410c56359ed244c42fb31d23f7",
    ),
    "network": File(
        "Network_Files/CancerSubnetwork.txt",
        "CancerSubnetwork.txt",
        "127550cc1c67fdf2d331027313730d0b33fc40dd9d0209b68b8068a77ddd365d",
    ),
    "clinical": File(
        "Clinical_Files/BLCA.clin.merged.surv.txt",
        "BLCA_survival.txt",
        "4341a58da5a265e5c442172ed9d2116ae392adf75ae18a04b32cf1d4ce9fbe2c",
    ),
}


def download(file: File, address: str = PYNBS, cache: Path | None = None) -> str:
    """Fetch a file unless the cache has it. One with the wrong checksum is refused."""
    import pooch

    url, folder = address + file.path, cache or pooch.os_cache("distnet")
    try:
        return pooch.retrieve(url, f"sha256:{file.sha256}", Path(file.path).name, folder)
    except (OSError, ValueError) as error:
        sys.exit(f"Could not fetch {url}: {error}\nGet pyNBS's files and name them with --data.")


def find(file: File, folder: Path) -> str:
    """A file anywhere below a folder, under either of its names, perhaps gzipped."""
    names = Path(file.path).name, file.plain_name
    for name in (name + ending for name in names for ending in ("", ".gz")):
        if found := sorted(folder.rglob(name)):
            return str(found[0])
    sys.exit(f"{folder} holds neither {names[0]} nor {names[1]}.")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder with the files, such as a pyNBS clone")
    parser.add_argument("--runs", type=int, default=100, help="number of factorisations")
    parser.add_argument("-o", "--output", type=Path, required=True, help="folder for the results")
    given = parser.parse_args(arguments)
    inputs = {
        name: find(file, given.data) if given.data else download(file)
        for name, file in FILES.items()
    }
    try:
        result = distnet.stratify(
            **inputs, k=4, preset="published", runs=given.runs, output=given.output
        )
    except distnet.DistnetError as error:
        sys.exit(str(error))
    distnet.plot.survival(result).savefig(given.output / "survival.png", dpi=100)


if __name__ == "__main__":
    main()
