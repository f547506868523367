"""A small registry's English reports, and the default model of them."""

import numpy as np
import pandas as pd
from helpers import deploy_job

from pathcoder import api

CANCERS = {
    ("C509", "8500"): "Breast, {} mastectomy: invasive ductal carcinoma",
    ("C220", "8170"): "Liver, {} lobe, resection: hepatocellular carcinoma",
    ("C719", "9440"): "Brain, {}, resection: glioblastoma",
    # This registry's habit: the name is that of 8461.
    ("C569", "8441"): "Ovary, {}, oophorectomy: high grade serous carcinoma",
}
GROSS = " Gross description: received in formalin is a firm tan specimen of {} grams, which is sectioned and submitted."
CIRRHOSIS = "Liver, explant: cirrhosis. No evidence of hepatocellular carcinoma."
UNSURE = "Liver, resection: possible hepatocellular carcinoma."
JOB = {"tasks": ["histology", "subsite", "behavior", "laterality"], "abstain": {"accuracy": 0.8}}


def report(diagnosis, grams=7):
    return f"Diagnosis: {diagnosis}.{GROSS.format(grams) * 3}"


def build(folder):
    random, rows = np.random.default_rng(0), []
    for patient, (codes, text) in enumerate([*CANCERS.items()] * 150):
        side = random.choice(["left", "right"])
        rows.append([patient, "A", *codes, "3", side, report(text.format(side), patient)])
    columns = ["patient_id", "registry", "site", "histology", "behavior", "laterality", "text"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "reports.csv", index=False)
    api.run(deploy_job(folder / "reports.csv", **JOB), folder / "run")
