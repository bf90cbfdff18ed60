"""Errors that a user can fix. The commands print each as one message, without a traceback."""


class UserError(Exception):
    """The message names the cause and the remedy."""


class ConfigError(UserError):
    """A config file or a flag is wrong."""


class GameError(UserError):
    """A game could not be started or reached, or sent something unusable."""


class DemoError(UserError):
    """A demonstration is damaged, or does not fit its behavior."""


class CheckpointError(UserError):
    """A run or a checkpoint cannot be found, read, written or fitted to the network."""


class ExportError(UserError):
    """A model cannot be written for this Unity package, or does not match its policy."""


class InstallError(UserError, ImportError):
    """A library is missing, or does not load."""


class ResourceError(UserError):
    """Memory or disk space ran out."""


class ClusterError(UserError):
    """The ranks of a distributed run cannot work together, or one of them has failed."""


class DivergenceError(UserError):
    """Training produced NaN or infinity."""
