"""Small learnable games, sized like Unity's example scenes and nearly free to step."""

from tf_trainers.sandbox.games.control import Balance, Limbs
from tf_trainers.sandbox.games.game import Game
from tf_trainers.sandbox.games.quizzes import Goal, Hybrid, Pick, Recall, Seek, Signal
from tf_trainers.sandbox.games.teams import Coop, Duel, Sacrifice, Tag
from tf_trainers.sandbox.games.walks import Grid, Maze

GAMES: dict[str, type[Game]] = {
    game.name.lower(): game
    for game in (Balance, Limbs, Grid, Maze, Recall, Pick, Hybrid, Signal, Seek, Goal, Coop, Sacrifice, Duel, Tag)
}
