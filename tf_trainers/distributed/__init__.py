"""One run on several machines. Every rank plays; rank 0 also learns, and tells the others what to play with."""
