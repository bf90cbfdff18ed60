from tf_trainers import sandbox
from tf_trainers.evaluation import evaluate


def play_model(path, game, options="", episodes=200):
    """Episode rewards of an ONNX file that is fed as Unity feeds it."""
    command = sandbox.command("--game", game, "--protocol", "1.5.0", *options.split())
    scores = evaluate(path, episodes=episodes, command=command, seed=5).scores
    return [reward for score in scores for reward in score.rewards]
