"""What each primitive means, in plain NumPy: one sample and one op at a time, in float64, with no fusion.

It is slow, and shares no planner and no kernel with the backends, which are tested against it. It takes
samples that are right already, as arrays; finding users' mistakes is the engine's job.

The exports to TensorFlow and ONNX record these same meanings. `portable.py` says how to write one for that.
"""

from augkit.reference.interpreter import has_meaning, run

__all__ = ["has_meaning", "run"]
