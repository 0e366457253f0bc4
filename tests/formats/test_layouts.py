"""The declared layouts of networks, priors and lists, and what no result may depend on."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distnet
from distnet.errors import InputError
from distnet.formats.genome.annotation import read_start_sites
from distnet.formats.layouts import declared, listed_names, names_of
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import is_name
from tests.formats.contents import left_out, links, marks, notes, pairs

SIGNS = {("MYC", "FOS"): 1, ("MYC", "JUN"): -1, ("SP1", "ATM"): 1}
LINKS = {("FOS", "MYC"), ("JUN", "MYC"), ("ATM", "SP1")}


def table(header, row, separator="\t"):
    """A file with a row for each pair of SIGNS. Its cells are written between semicolons."""
    rows = [
        row.format(a=a, b=b, n=n + 11, sign=sign, up=sign > 0, down=sign < 0, score=0.9 - n / 4)
        .replace("EFFECT", "Activation" if sign > 0 else "Repression")
        .replace("MARK", "+" if sign > 0 else "-")
        for n, ((a, b), sign) in enumerate(SIGNS.items())
    ]
    return "".join(line.replace(";", separator) + "\n" for line in filter(None, [header, *rows]))


def signs(edges):
    return dict(zip(pairs(edges), edges["sign"].values, strict=True))


PRIORS = {
    "TRRUST": table("", "{a};{b};EFFECT;2290982{n}"),
    "DoRothEA": table("tf;confidence;target;mor", "{a};A;{b};{sign}"),
    "decoupler's DoRothEA": table("source;confidence;target;weight", "{a};B;{b};{sign}", ","),
    "CollecTRI": table("source;target;weight;PMID", "{a};{b};{sign};0", ","),
    "OmniPath": table(
        "source;target;source_genesymbol;target_genesymbol;is_directed;is_stimulation;"
        "is_inhibition;curation_effort",
        "P{n};Q{n};{a};{b};False;{up};{down};0",
    ),
    "BEELINE": table("Gene1;Gene2;Type", "{a};{b};MARK", ","),
    "Inferelator": table(
        "target;regulator;combined_confidences;gold_standard;beta.sign.sum",
        "{b};{a};{score};0;{sign}",
    ),
    "CellOracle": table(";source;target;coef_mean;coef_abs;p", "{n};{a};{b};{sign};1;0", ","),
    "Harmonizome": table(
        "source;source_desc;source_id;target;target_desc;target_id;weight\n"
        "GeneSym;NA;GeneID;GeneSym;NA;GeneID;weight",
        "{b};na;{n};{a};na;7{n};{sign}",
    ),
    "pySCENIC": "MYC(+),\t,tf=MYC,score=3.2,\tFOS\nMYC(-),\t,tf=MYC,score=1.0,\tJUN\n"
    "SP1(+),\t,tf=SP1,score=2.0,\tATM\n",
}
PREDICTIONS = {
    "GENIE3": table('"regulatoryGene";"targetGene";"weight"', '"{n}";"{a}";"{b}";{score}', " "),
    "GRNBoost": table("TF;target;importance", "{a};{b};{score}"),
    "DREAM": table("", "{a};{b};{score}"),
    "BEELINE": table("Gene1;Gene2;EdgeWeight", "{a};{b};{score}"),
    "ARACNe": table("Regulator;Target;MI;pvalue", "{a};{b};{score};0.0"),
    "Inferelator": PRIORS["Inferelator"],
}
NETWORKS = {
    "RegNetwork": table("", "{a};{n};{b};7{n}"),
    "Reactome FI": table("Gene1;Gene2;Annotation;Direction;Score", "{a};{b};catalyzed by;<-;1.00"),
    "BioPlex": table("GeneA;GeneB;SymbolA;SymbolB;pW;pInt", "{n};7{n};{a};{b};0;{score}"),
    "Pathway Commons": table(
        "PARTICIPANT_A;INTERACTION_TYPE;PARTICIPANT_B;MEDIATOR_IDS", "{a};in-complex-with;{b};"
    )
    + "\nPARTICIPANT\tPARTICIPANT_TYPE\tPARTICIPANT_NAME\nMYC\tProteinReference\tMYC_HUMAN\n",
    "Cytoscape": table(
        "interaction;name;selected;shared interaction;shared name",
        "pp;{a} (pp) {b};false;pp;{a} (pp) {b}",
        ",",
    ),
    "STRING's site": table("#node1;node2;homology;combined_score", "{a};{b};0;{score}"),
    "TFLink": table("UniprotID.TF;UniprotID.Target;Name.TF;Name.Target", "P{n};Q{n};{a};{b}"),
    "BioGRID's MITAB": table(
        "#ID Interactor A;Alt IDs Interactor A;Alt IDs Interactor B;Aliases Interactor A;"
        "Interaction Types;Taxid Interactor A;Taxid Interactor B",
        "entrez gene/locuslink:{n};biogrid:1|entrez gene/locuslink:{a}|entrez gene/locuslink:X;"
        "biogrid:2|entrez gene/locuslink:{b};-;-;taxid:9606;taxid:9606",
    ),
    "IntAct": table(
        "#ID(s) interactor A;Alt. ID(s) interactor A;Alt. ID(s) interactor B;"
        "Alias(es) interactor A;Alias(es) interactor B;"
        "Interaction type(s);Taxid interactor A;Taxid interactor B;Confidence value(s);Negative",
        "uniprotkb:P{n};-;-;uniprotkb:X1(gene name synonym)|uniprotkb:{a}(gene name);"
        'psi-mi:x(display_long)|uniprotkb:{b}(gene name);psi-mi:"MI:0084"(phage display);'
        "taxid:9606(human);taxid:9606(human)|taxid:9606(Homo sapiens);intact-miscore:{score};false",
    )
    + "P\t\t\tx:A1(gene name)\tx:B1(gene name)\t\ttaxid:9606\ttaxid:9606\t\ttrue\n",
    **{name: text for name, text in PRIORS.items() if name != "pySCENIC"},
}


@pytest.mark.parametrize("name", PRIORS)
def test_priors_come_with_their_signs(write, name):
    path = write(PRIORS[name], "regulons.gmt" if name == "pySCENIC" else "prior.txt")
    assert signs(distnet.read_edges(path)) == SIGNS


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predictions_come_with_their_weights(write, name):
    weights = pairs(distnet.read_edges(write(PREDICTIONS[name]), ranked=True))
    assert weights == dict(zip(SIGNS, [0.9, 0.65, 0.4], strict=True))


@pytest.mark.parametrize("name", NETWORKS)
def test_databases_of_interactions(write, name):
    assert links(distnet.read_network(write(NETWORKS[name]))) == LINKS


def test_scores_are_found_in_hippie_and_intact(write):
    hippie = write(table("", "{a}_HUMAN;{n};{b}_HUMAN;7{n};{score};experiments:in vivo"))
    assert links(distnet.read_network(hippie, min_score=0.6)) == {("11", "711"), ("12", "712")}
    intact = write(NETWORKS["IntAct"])
    assert links(distnet.read_network(intact, min_score=0.7)) == {("FOS", "MYC")}


@pytest.mark.parametrize(
    "text",
    [
        table("gs_cat;gs_name;entrez_gene;gene_symbol", "H;{a};{n};{b}"),
        "ID,Description,GeneRatio,geneID\nGO:1,MYC,2/9,FOS/JUN\nGO:2,SP1,1/9,ATM\n",
        "pathway\tsource\thgnc_symbol_ids\nMYC\tKEGG\tFOS,JUN\nSP1\tPID\tATM\n",
    ],
    ids=["msigdbr", "clusterProfiler", "ConsensusPathDB"],
)
def test_tables_of_gene_sets(write, text):
    expected = {"MYC": {"FOS", "JUN"}, "SP1": {"ATM"}}
    assert marks(distnet.read_gene_sets(write(text)), "member") == expected


def test_biomart_counts_from_one_and_numbers_its_strands(write):
    text = "Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp),Strand\n"
    sites = read_start_sites(write(f"{text}A1,1,101,500,1\nB2,X,701,900,-1\n"), TableOptions())
    assert sites.to_numpy().tolist() == [["A1", "chr1", 100, False], ["B2", "chrX", 899, True]]


def test_every_layout_is_well_formed():
    for kind, layouts in declared().items():
        if isinstance(layouts, list) and all("name" in layout for layout in layouts):
            for layout in layouts:
                names_of(layout.get("needs", {}) | layout.get("may", {}))
                assert "row" in layout or "at" not in layout, (kind, layout["name"])
                re.compile("".join(layout.get("row", "")))


def test_no_gene_is_taken_for_a_header(data_dir):
    hgnc = pd.read_csv(data_dir / "files/genes/hgnc_complete_set.8col.txt.gz", sep="\t", dtype=str)
    mouse = (data_dir / "files/priors/mm_mgi_tfs.txt").read_text().split()
    kinds = [kind for kind, own in declared().items() if isinstance(own, list)]
    listed = frozenset().union(*map(listed_names, kinds))
    assert [gene for gene in [*hgnc["symbol"], *mouse] if is_name(gene, listed)] == []


def test_the_shared_faults(data_dir):
    def fault(name):
        return next((data_dir / "faults").glob(name))

    weighted = distnet.read_gene_sets(fault("*gmt-weights/*.gmt"))
    assert marks(weighted, "member") == {"Repair": {"QXA1", "QXB2", "QXC3", "QXD4"}}
    with pytest.raises(InputError, match="holds genes"):
        distnet.read_gene_sets(fault("*no-description/*.gmt"))
    assert distnet.read_edges(fault("*regulons-gmt/*.gmt")).sizes["pair"] == 6
    assert distnet.read_edges(fault("prior-flag*/*.tsv")).sizes["pair"] == 4
    base = distnet.read_edges(fault("prior-by-peak*/*.csv"), regulators=["QXA1", "QXB2", "QXC3"])
    assert set(base["pair_target"].values) == {"QXD4", "QXE5"}
    assert list(distnet.read_names(fault("*tf-column/*.csv"))["gene"].values) == ["QXA1", "QXC3"]
    assert distnet.read_network(fault("*zero-is-a-count/*.tsv")).sizes["edge"] == 4
    hub = distnet.read_network(fault("*na-hub/*.csv"))
    assert links(hub) == {("QXA1", "QXB2"), ("QXD4", "QXE5")}
    prior = distnet.build_prior(fault("no-peaks*/manifest.tsv"), fault("no-peaks*/a.gtf"))
    assert prior.to_numpy().tolist() == [["QXD4", "QXC3", 0]]


def test_unlisted_columns_are_named(write):
    network = distnet.read_network(write("gene1,gene2,hits,seen\nA,B,0,no\nA,C,2,yes\n"))
    assert (network.sizes["edge"], left_out(network)) == (2, {})
    assert "not read: hits, seen" in notes(network)


READERS = {
    distnet.read_network: ["gene_a", "gene_b", "score"],
    distnet.read_edges: ["TF", "target", "weight"],
    distnet.read_gene_sets: ["pathway", "gene"],
    distnet.read_names: ["symbol"],
}
GENES = ["TP53", "MYC", "Sox2", "TF", "SET", "IMPACT", "TG", "T", "ID1", "C1orf2", "MAX", "HLA-A"]
rows = st.tuples(st.sampled_from(GENES), st.sampled_from(GENES), st.sampled_from([0, 1, -2, 0.5]))
lists = st.lists(rows, max_size=6).map(lambda some: [("FOS", "JUN", 1), *some])
cells = st.sampled_from(["0", "1", "No", "Yes", "", "NA", "germline", "0.5", "-", "Repression"])


@settings(max_examples=60)
@given(read=st.sampled_from(list(READERS)), rows=lists, data=st.data())
def test_nothing_depends_on_order_or_on_unlisted_columns(tmp_path_factory, read, rows, data):
    clean = pd.DataFrame([row[: len(READERS[read])] for row in rows], columns=READERS[read])
    other = clean.iloc[data.draw(st.permutations(range(len(rows))))].copy()
    for name in ("checked", "n_studies"):
        other[name] = data.draw(st.lists(cells, min_size=len(rows), max_size=len(rows)))
    other = other[data.draw(st.permutations(list(other.columns)))]
    path = tmp_path_factory.mktemp("order") / "table.txt"
    other.to_csv(path, sep=data.draw(st.sampled_from("\t,;")), index=False)
    assert read(path, quiet=True).equals(read(clean, quiet=True))


@settings(max_examples=60)
@given(read=st.sampled_from([distnet.read_network, distnet.read_edges]), rows=lists, data=st.data())
def test_no_row_of_a_file_without_a_header_is_lost(tmp_path_factory, read, rows, data):
    path = tmp_path_factory.mktemp("bare") / "table.txt"
    pd.DataFrame(data.draw(st.permutations(rows))).to_csv(path, sep="\t", index=False, header=False)
    assert read(path, quiet=True).equals(read(pd.DataFrame(rows), quiet=True))


def test_a_role_does_not_depend_on_the_first_hundred_rows(write):
    early = "".join(f"MYC,G{n},,x\n" for n in range(150))
    path = write(f"tf,target,strength,by\n{early}SP1,FOS,2.5,y\nSP1,JUN,1.5,y\n")
    assert pairs(distnet.read_edges(path, ranked=True)) == {
        ("SP1", "FOS"): 2.5,
        ("SP1", "JUN"): 1.5,
    }
