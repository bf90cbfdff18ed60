import sys

from mlagents_migrate.cli import main

sys.exit(main())
