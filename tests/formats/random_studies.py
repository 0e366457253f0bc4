"""Small random sources of mutations, with any mixture of panels, copy number and fusions."""

import numpy as np
import pandas as pd

GENES = [f"G{index:02}" for index in range(14)]


def random_source(folder, seed, patients=None):
    """A list, a MAF or a study, whose patients are named after the folder. Or only some."""
    random = np.random.default_rng(seed)
    everyone = [f"{folder.name}{index}" for index in range(8)]
    form, has_copy_number, has_fusions, has_panels = random.integers(4), *(random.random(3) < 0.6)
    folder.mkdir(parents=True)

    def save(name, table, column="SAMPLE_ID"):
        table = table[table[column].isin(patients or everyone)]
        table.to_csv(folder / name, sep="\t", index=False, na_rep="NA")
        return folder / name

    names = ["DEFINED", f"OPEN_{folder.name}", "WES"]
    panel = random.choice(names if has_panels else names[2:], len(everyone))
    genes_of = dict(zip(names, [GENES[:6], GENES[3:9], random.choice(GENES, 7)], strict=True))
    rows = [
        (sample, random.choice(genes_of[name]), *change)
        for sample, name in zip(everyone, panel, strict=True)
        for change in [("Missense_Mutation", "p.R5H"), ("Silent", "p.Q7Q"), ("Frame_Shift_Ins", "")]
    ]
    columns = ["Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification", "HGVSp_Short"]
    maf = pd.DataFrame(rows, columns=columns)
    if form < 2:
        return save("calls.tsv", maf.iloc[:, : 2 + 2 * form], columns[0])
    save("data_mutations.txt", maf, columns[0])
    (folder / "data_gene_panel_a.txt").write_text(
        f"stable_id: DEFINED\ngene_list: {' '.join(GENES[:6])}"
    )
    profiles = {"mutations": panel} | ({"cna": panel} if random.random() < 0.5 else {})
    save("data_gene_panel_matrix.txt", pd.DataFrame({"SAMPLE_ID": everyone, **profiles}))
    if has_copy_number:
        levels = random.choice([0, 0, 0, 1, 2, -2, np.nan], (6, 5))
        table = pd.DataFrame(
            levels, columns=random.choice(GENES[:6] + GENES[12:], 5, replace=False)
        )
        save("data_cna.txt", table.assign(SAMPLE_ID=everyone[:6]).iloc[:, ::-1])
    if has_fusions:
        ends = {"Site1_Hugo_Symbol": GENES[3], "Site2_Hugo_Symbol": ["ALK", "FAR"]}
        save("data_sv.txt", pd.DataFrame({"SAMPLE_ID": everyone[:2], **ends}))
    return folder
