"""Steps that only translations need. Converted configs name them, so they keep their places."""
