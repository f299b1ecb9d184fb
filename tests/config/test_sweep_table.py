import math

from augkit.config.sweep_table import summarize


def table(*runs):
    records = [{"overrides": overrides.split(), "results": results} for overrides, results in runs]
    return [line.split() for line in summarize(records, ["seed"]).splitlines()]


def test_seeds_share_a_row_and_constant_overrides_are_left_out():
    runs = [("a", 0, 1.0), ("a", 1, 2.0), ("a", 2, 6.0), ("b", 0, 5.0), ("b", 1, math.nan)]
    assert table(*((f"n=3 aug={aug} pipeline.seed={seed}", {"result": x}) for aug, seed, x in runs)) == [
        ["aug", "runs", "mean", "std", "min", "max"],
        ["a", "3", "3.000", "2.6", "1.000", "6.000"],
        ["b", "1", "of", "2", "5.000", "-", "5.000", "5.000"],
    ]


def test_several_results_and_a_failed_job():
    assert [row[:4] for row in table(("seed=0", {"loss": 2.0, "top1": 0.5}), ("seed=1", {}))[1:]] == [
        ["loss", "1", "of", "2"],
        ["top1", "1", "of", "2"],
    ]
