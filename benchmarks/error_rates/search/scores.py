"""Studies of score tables. The truth is the expected score of this way of training.

It is measured as the mean score of all the other trials.
"""

import numpy as np

import eval_toolkit as et
from benchmarks.error_rates.search import layouts
from benchmarks.error_rates.search.experiment import Experiment
from benchmarks.error_rates.search.study import Study, Trial, pick

N_STUDIES = 120
DESIGNS = (
    *[layouts.k_fold] * 5,
    *[layouts.hold_outs] * 2,
    *[layouts.each_source, layouts.periods] * 2,
    *[layouts.leaving_two_out(layouts.each_source)] * 3,
    layouts.source_k_fold,
    layouts.repeated_source_k_fold,
    layouts.leaving_two_out(layouts.repeated_source_k_fold),
    layouts.source_hold_outs,
    layouts.crossed,
    layouts.crossed_sources,
    layouts.pairs,
)


def score_table(experiment, random, n_trials, features_left_out):
    """The scores of all trials, for a model without each of these sets of features."""
    samples = (experiment.sample(random) for _ in range(n_trials))
    scores = [
        [experiment.scores(sample, experiment.fit(sample, lacks)) for lacks in features_left_out]
        for sample in samples
    ]
    return experiment.score_table(np.array(scores), range(len(features_left_out)))


def by_trial(experiment):
    return ["trial", *["group"] * bool(experiment.subgroup)]


def true_scores(table):
    """Each model's mean score over all trials, whether or not they get an estimate."""
    tests = table[table["part"] == "test"]
    return tests.groupby(["model", "trial"])["value"].mean().groupby("model").mean()


def _against_the_mean(results, table, values):
    """`values` are those of the table's folds. Scores that were left out count here too."""
    means = values.groupby(table["trial"].to_numpy()).mean().reindex(results["trial"])
    if table["metric"].iloc[0] == "r2":  # It has no mean on the tiny sets that get no estimate.
        means = means.where(results["estimate"].notna().to_numpy())
    truths = (means.sum() - means.fillna(0)) / (means.count() - means.notna())
    return list(map(Trial.of, results.to_dict("records"), truths))


def summarize(experiment):
    def simulate(random, n_trials):
        table = score_table(experiment, random, n_trials, [()])
        results = et.summarize_scores(table, by=by_trial(experiment))
        tests = table[table["part"] == "test"]
        return _against_the_mean(results, tests, tests["value"])

    return Study("summarize_scores", experiment.words, simulate, experiment.kinds)


def compare(experiment, words, lacks):
    def simulate(random, n_trials):
        table = score_table(experiment, random, n_trials, [(), lacks])
        results = et.compare_models(table, 0, 1, by=by_trial(experiment))
        a, b = (rows for _, rows in table[table["part"] == "test"].groupby("model"))
        differences = a["value"] - b["value"].to_numpy()
        return _against_the_mean(results.rename(columns={"difference": "estimate"}), a, differences)

    setting = f"{experiment.words}, against {words}"
    return Study("compare_models", setting, simulate, experiment.kinds)


def rank(experiment):
    """The models lack different features, and several are nearly as good as the best."""
    width = experiment.population.signal.shape[1]
    left_out = [(), [width - 1], [0]] + [[width - 2], range(2, width)] * (width > 2)

    def simulate(random, n_trials):
        table = score_table(experiment, random, n_trials, left_out)
        results, means = et.rank_models(table, by=by_trial(experiment)), true_scores(table)
        best = (means if experiment.oracle.greater else -means).fillna(-np.inf).idxmax()
        tested = results.groupby("trial")["p_adjusted"].transform("count") > 1
        tested &= results["rank"].notna()
        held = results["could_be_best"].astype(float).where(tested)
        return list(map(Trial, held[results["model"] == best]))

    setting = f"{experiment.words}, {len(left_out)} models"
    return Study("rank_models", setting, simulate, experiment.kinds)


def draw(random):
    call = pick(random, *["summarize"] * 7, *["compare"] * 4, "rank")
    # A fold's calibration slope is often infinite, so it has no expected value.
    unfit = ("calibration_slope", "calibration_intercept", "a function")
    unfit += ("oe_ratio",) * (call == "rank")
    experiment = Experiment.draw(random, DESIGNS, allowed=lambda name: name not in unfit)
    if call == "compare":
        return compare(experiment, *experiment.draw_rival(random))
    return summarize(experiment) if call == "summarize" else rank(experiment)
