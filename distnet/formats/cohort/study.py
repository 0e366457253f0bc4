"""cBioPortal's study folders: which files they hold, and what those say of the samples."""

import functools
import re
from dataclasses import dataclass
from typing import Self

from distnet.formats.files import files_in, text_blocks
from distnet.formats.layouts import declared
from distnet.formats.read_options import TableOptions
from distnet.formats.source import Source, is_folder
from distnet.formats.tables import open_table
from distnet.store import address

_META = r"(?i)(^|[._])meta[._]"


@dataclass(frozen=True)
class Study:
    """`files` are those below the folder `url`, relative to it.

    `what` is one of the `study_files` among the layouts, such as mutations or samples.
    """

    url: str
    files: tuple[str, ...]

    @classmethod
    def at(cls, source: Source) -> Self | None:
        if not is_folder(source):
            return None
        url = address.absolute(source)
        marks = ("meta_", "data_clinical_", "data_mutations.", "data_mutations_extended.")
        if not any(name.startswith(marks) for name in address.names_in(url)):
            return None
        return cls(url, tuple(files_in(url)))

    def file(self, what: str) -> str | None:
        """The file that a meta file names, perhaps compressed since, or one of the usual name."""
        named = self.meta(what).get("data_filename", "").removeprefix("./")
        stems = [named.partition(".")[0]] if named else declared()["study_files"][what]["names"]
        found = [name for name in self.files if name == named]
        found += [
            n for stem in stems for n in self.files if n.partition(".")[0].lower() == stem.lower()
        ]
        return next((f"{self.url}/{name}" for name in found if not name.endswith(".seg")), None)

    def meta(self, what: str) -> dict[str, str]:
        return next(iter(self._metas_of(declared()["study_files"][what]["type"])), {})

    def unread(self, what: str) -> list[str]:
        """Sentences on what the study declares of this kind, and distnet does not read."""
        metas = self._metas_of(declared()["study_files"][what]["type"])
        named = [meta.get("data_filename", "") for meta in metas]
        if self.file(what) is not None:
            return [f"The study's further {what} in {name} were not read." for name in named[1:]]
        if what == "copy number" and not named and self._metas_of("COPY_NUMBER"):
            return ["The study's copy number is not discrete, and was not read."]
        return [f"The study declares {name}, which is not in its folder." for name in named[:1]]

    def clinical_tables(self) -> list[str]:
        """That of patients, then that of samples. Old studies have one for both."""
        return list(dict.fromkeys(filter(None, (self.file("patients"), self.file("samples")))))

    def assayed_samples(self, what: str) -> list[str] | None:
        """Those in the case list of mutations, copy number or fusions, if there is one."""
        ending = "_" + declared()["study_files"][what]["cases"]
        for name, fields in self._case_lists.items():
            if fields.get("stable_id", "").endswith(ending) or f"/cases{ending}." in name:
                return listed(fields.get("case_list_ids", ""))
        return None

    def by_sample(self, *names: str, what: str = "samples") -> dict[str, str]:
        """A column of a table of samples; nothing if there is no such table or column."""
        if (url := self.file(what)) is None:
            return {}
        table = open_table(url, TableOptions(), header=True)
        sample, column = table.find("SAMPLE_ID"), table.find(*names)
        if sample is None or column is None:
            return {}
        pairs = zip(*table.whole([sample, column], needed=sample), strict=True)
        return {name: value for name, value in pairs if value}

    def panel_of(self, what: str, samples: list[str]) -> dict[str, str]:
        """One profile's panels: by the matrix, else its meta file, else the table of samples."""
        meta, usual = self.meta(what), declared()["study_files"][what]["panels"]
        panels = self.by_sample(meta.get("stable_id", ""), *usual, what="panels")
        if common := meta.get("gene_panel"):
            panels = dict.fromkeys(samples, common) | panels
        return panels or self.by_sample("GENE_PANEL", "SEQ_ASSAY_ID")

    def panel_files(self) -> list[str]:
        """Those that may define panels, which few downloads have."""
        pattern = r"(?i)gene_?panel(?!_matrix)|genomic_information\."
        names = [name for name in self.files if re.search(pattern, name)]
        return sorted({f"{self.url}/{name}" for name in names} - {self.file("panels")})

    def _metas_of(self, pattern: str) -> list[dict[str, str]]:
        """Those that the portal shows come first."""
        found = [
            meta
            for meta in self._metas
            if re.match(
                pattern, f"{meta.get('genetic_alteration_type')} {meta.get('datatype')}".upper()
            )
        ]
        return sorted(found, key=lambda meta: meta.get("show_profile_in_analysis_tab") == "false")

    @functools.cached_property
    def _metas(self) -> list[dict[str, str]]:
        names = [name for name in self.files if "/" not in name and re.search(_META, name)]
        metas = {name: fields_of(f"{self.url}/{name}") for name in names}
        for name, meta in metas.items():
            if name.startswith("meta_mutations"):  # which says what it is without its type
                meta.setdefault("genetic_alteration_type", "MUTATION_EXTENDED")
        return list(metas.values())

    @functools.cached_property
    def _case_lists(self) -> dict[str, dict[str, str]]:
        names = [name for name in self.files if name.startswith("case_lists/")]
        return {name: fields_of(f"{self.url}/{name}") for name in names}


def clinical_source(mutations: Source) -> str | None:
    """The mutations themselves, if they are a study folder with a clinical table that says more."""
    study = Study.at(mutations)
    tables = study.clinical_tables() if study else ()
    columns = {name for url in tables for name in open_table(url, TableOptions(), True).columns}
    return study.url if study and columns - {"PATIENT_ID", "SAMPLE_ID"} else None


def fields_of(url: str) -> dict[str, str]:
    """A file of `key: value` lines."""
    lines = (line.partition(":") for block in text_blocks(url) for line in block.split("\n"))
    return {key.strip().lower(): value.strip() for key, colon, value in lines if colon}


def listed(value: str) -> list[str]:
    """The names in a field, between tabs or else between spaces."""
    return [name.strip() for name in value.split("\t" if "\t" in value else None) if name.strip()]
