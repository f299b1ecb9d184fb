"""Random draws for steps.

In a pipeline each draw is a function of the seed, the epoch, the sample's index, the step's name and how
many draws came before it in that step. With `per="batch"`, all samples of a batch get the same one.
With `shape=`, the result is an array of independent draws. Outside a pipeline, every call draws afresh.
"""

from augkit.ops.draws import beta, choice, coin_flip, integers, normal, permutation, uniform

__all__ = ["beta", "choice", "coin_flip", "integers", "normal", "permutation", "uniform"]
