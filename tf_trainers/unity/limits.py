"""The most that a game may send. Each is far above real use, and bounds what a faulty game can cost."""

MESSAGE_BYTES = 512 * 2**20
REPLY_BYTES = 4 * 2**20  # Set by the game, which keeps gRPC's default.
IMAGE_PIXELS = 4096 * 4096
IMAGE_PLANES = 1024
DECODED_BYTES = 2 * 2**30  # One sensor's readings in one message.
AGENTS = 100_000  # Of one behavior in one message.
BEHAVIORS = 1000
ACTIONS = 1_000_000  # Continuous actions plus discrete choices of one behavior.
