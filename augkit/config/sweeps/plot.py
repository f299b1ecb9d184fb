"""A ranking as a picture: each policy's runs, and its difference from the baseline."""

from pathlib import Path

from augkit.config.sweeps.ranking import CONFIDENCE, Ranking
from augkit.errors import ConfigError

MOST_POLICIES = 40


def write_plot(ranking: Ranking, path: Path) -> None:
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ConfigError("a plot needs the extra `plots`: pip install matplotlib scipy") from error

    policies = ranking.policies[:MOST_POLICIES]
    with rc_context({"text.parse_math": False, "text.usetex": False}):  # users' names may hold $
        figure = Figure(figsize=(9, 1 + 0.45 * len(policies)))
        runs, differences = figure.subplots(1, 2, sharey=True)
        for row, policy in enumerate(policies):
            if scores := list(policy.scores(ranking.metric).values()):
                runs.plot(scores, [row] * len(scores), "o", color="tab:blue", alpha=0.5)
                runs.plot([policy.mean(ranking.metric)], [row], "|", color="black", markersize=16)
            difference = ranking.compare(policy, ranking.baseline)
            if policy is not ranking.baseline and difference.mean is not None:
                color = {"better": "tab:green", "worse": "tab:red"}.get(difference.verdict, "tab:gray")
                differences.plot([difference.mean], [row], "o", color=color)
                if difference.interval:
                    differences.hlines(row, *difference.interval, color=color)
        names = [one.name.replace(" ", "\n") + " (baseline)" * (one is ranking.baseline) for one in policies]
        runs.set_yticks(range(len(policies)), names)
        runs.set_ylim(len(policies) - 0.5, -0.5)
        runs.set_xlabel(f"{ranking.metric} ({ranking.better} is better)")
        differences.axvline(0, color="black", linewidth=0.8)
        differences.set_xlabel(f"difference from the baseline, with its {CONFIDENCE:.0%} interval")
        if len(policies) < len(ranking.policies):
            runs.set_title(f"The best {len(policies)} of {len(ranking.policies)} policies")
        figure.savefig(path, bbox_inches="tight", dpi=150)
