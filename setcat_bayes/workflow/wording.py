"""What a calibration says about itself."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from setcat_bayes.bank import Bank


def model_in_words(bank: Bank) -> str:
    values = bank.values
    if bank.is_rating:
        own = "pcm" in bank.item_models
        words = [f"mfrsm with {'thresholds per item' if own else 'shared thresholds'}"]
        words.append(f"{'no' if values.interaction_sd is None else 'a'} rater-by-ratee effect")
        return ", ".join([*words, *(f"the facet {name}" for name in bank.facets)])
    counts = Counter(bank.item_models)
    words = [f"{model} for {n} item{'s' * (n > 1)}" for model, n in counts.items()]
    words.append(f"{len(bank.dimensions)} dimension{'s' * (len(bank.dimensions) > 1)}")
    if bank.testlets:
        words.append("testlet effects")
    if values.position_effect is not None:
        words.append("a position effect")
    if bank.regression:
        words.append(f"regression on {' and '.join(bank.regression.columns)}")
    return ", ".join(words)


def sampling_in_words(record: Mapping[str, Any]) -> str:
    if record["method"] == "laplace":
        check = record["laplace_check"]
        return (
            f"The Laplace approximation passed its check: means within {check['mean_error']:.2f} "
            f"posterior SDs, SDs within {check['sd_error']:.0%}."
        )
    return (
        f"NUTS {'converged' if record['converged'] else 'did not converge'}: "
        f"{record['chains']} chains of {record['draws']:,} draws, "
        f"least bulk ESS {record['min_ess_bulk']:,.0f}, greatest R-hat {record['max_rhat']:.3f}, "
        f"{record['divergences']} divergences."
    )


def failure(record: Mapping[str, Any]) -> str:
    return (
        f"{sampling_in_words(record)} So there is no bank. `{record['slowest']}` mixed worst. "
        "Look for unreversed or barely answered items, simplify the model, or raise "
        "sampling.max_draws in the spec."
    )
