from mlagents.trainers.adapter import Adapter


class GhostController(Adapter):
    NEVER_CALLED = ("subscribe_team_id", "change_training_team", "compute_elo_rating_changes", "should_reset")
    INSTEAD = "Describe the turns and the opponents under self_play, in the TrainerSettings."

    def __init__(self, maxlen: int = 10) -> None:
        """A run takes any number of teams."""
