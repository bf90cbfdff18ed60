from collections import defaultdict
from contextlib import closing

from tf_trainers import sandbox
from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.games import Actions
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.settings import EngineSettings, EnvironmentSettings
from tf_trainers.unity import UnityGames


def play_model(path, game, options="", episodes=200):
    """Episode rewards of an ONNX file that is fed as Unity feeds it."""
    protocol = [] if "--protocol" in options else ["--protocol", "1.5.0"]
    command = sandbox.command("--game", game, *protocol, *options.split())
    policy, so_far, totals = None, defaultdict(float), []
    with closing(UnityGames(EnvironmentSettings(), EngineSettings(), 5, None, command=command)) as games:
        games.start()
        while len(totals) < episodes:
            for tick in games.receive():
                actions = {}
                for team, (spec, endings, decisions) in tick.reports.items():
                    policy = policy or OnnxPolicy(path, spec)
                    if endings:
                        totals += [so_far.pop(a) + r for a, r in zip(endings.agent_id, endings.reward, strict=True)]
                    if choice := policy.act(Batch(Agents.pool([(0, endings)]), Agents.pool([(0, decisions)]))):
                        actions[team] = Actions(choice.continuous, choice.discrete)
                        for agent, reward in zip(decisions.agent_id, decisions.reward, strict=True):
                            so_far[agent] += reward
                games.reply(0, actions)
    return totals
