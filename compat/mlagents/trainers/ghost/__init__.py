"""Self-play. A run plays the opponents itself, so these classes only stand where a script expects them."""
