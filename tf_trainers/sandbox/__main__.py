import sys

from tf_trainers.sandbox.options import read_options
from tf_trainers.sandbox.player import UnityPlayer

sys.exit(UnityPlayer(read_options(sys.argv[1:])).run())
