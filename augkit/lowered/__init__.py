"""A graph as the ops of TensorFlow or ONNX.

No op of augkit is written again here. `interpreter.py` runs the NumPy reference on symbols, and `symbols/`
turns what NumPy is asked to do into some forty array operations, which each target implements.
The reference goes op by op, so `chains.py`, `joining.py` and `passes.py` join moves as the engine does.
"""
