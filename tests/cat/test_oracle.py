import json

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import Bank
from setcat_bayes.cat import AdaptiveTest


@pytest.mark.parametrize(("rule", "criterion"), [("DPrule", "d-optimal"), ("APrule", "a-optimal")])
def test_choices_and_estimates_are_mirtcats(shared, rule, criterion):
    folder = shared / "reference" / "cat_oracle"
    reference = json.loads((folder / "reference.json").read_text())
    names = reference["dimensions"]
    covariance = pd.DataFrame(reference["prior_covariance"], names, names)
    bank = Bank.from_table(folder / "bank.csv", covariance=covariance)
    patterns = pd.read_csv(folder / "patterns.csv").set_index(["person", "item"])["score"].to_dict()
    test = AdaptiveTest(bank, length=reference["test_length"], criterion=criterion)
    for person, trace in reference["criteria"][rule].items():
        session = test.start(person)
        for item, mode in zip(trace["items"], trace["map_path"], strict=True):
            assert session.next_item() == item
            session.answer(item, patterns[person, item])
            np.testing.assert_allclose(session.estimate.mean, mode, atol=1e-3)
        assert session.next_item() is None
        np.testing.assert_allclose(session.estimate.sd, trace["se"], atol=1e-3)
