"""The analyses of `augkit check`."""
