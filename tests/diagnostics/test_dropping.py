import numpy as np
import pandas as pd

from setcat_bayes.diagnostics.dropping import to_drop

IDS = pd.Index(list("abcdefgh"))


def dropped(faulty="", pairs=(), large="", moderate="", nonuniform=""):
    """Later letters are better items."""
    sizes = np.select([IDS.isin([*large]), IDS.isin([*moderate])], ["large", "moderate"], "")
    dif = pd.DataFrame({"item": IDS, "size": sizes, "nonuniform": IDS.isin([*nonuniform])})
    pairs = pd.DataFrame([list(pair) for pair in pairs], columns=["item", "partner"])
    return "".join(IDS[to_drop(IDS, IDS.isin([*faulty]), np.arange(8.0), pairs, dif)])


def test_the_best_sound_item_of_each_dependent_set_stays():
    assert dropped() == ""
    assert dropped(pairs=["ab", "hg"]) == "ag"
    assert dropped(pairs=["ca", "ba"]) == "ab"
    assert dropped(faulty="c", pairs=["ca", "ba"]) == "ac"
    assert dropped(large="b", pairs=["ab"]) == "b"


def test_only_serious_dif_in_a_few_items_is_a_reason():
    assert dropped(large="a", nonuniform="b", moderate="cde") == "ab"
    assert dropped(large="abc", faulty="h") == "h"
