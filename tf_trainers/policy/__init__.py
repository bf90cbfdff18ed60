"""The actor and the critic, and acting with them."""
