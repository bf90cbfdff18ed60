"""The tags that are read back as well as written. Their spelling is a contract with users' dashboards."""

REWARD = "Environment/Cumulative Reward"
GROUP_REWARD = "Environment/Group Cumulative Reward"
IS_TRAINING = "Is Training"
ELO = "Self-play/ELO"
