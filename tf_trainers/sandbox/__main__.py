import sys

from tf_trainers.sandbox.options import read_options
from tf_trainers.sandbox.player import Player

sys.exit(Player(read_options(sys.argv[1:])).run())
