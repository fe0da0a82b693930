"""Classic controllers: compiled laws whose gains `learn` finds."""
