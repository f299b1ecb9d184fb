"""What all compiled code shares: the decorators, the cache on disk, and access to raw memory."""
