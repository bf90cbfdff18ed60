"""Self-play: one team learns at a time, against copies of the policies as they were earlier."""
