"""What the tracer needs of Python itself: source code, frames, and state that can be rolled back."""
