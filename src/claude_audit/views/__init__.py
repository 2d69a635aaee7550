"""Works out the figures that a command shows. `render` lays them out."""

from enum import StrEnum, auto


class Grouping(StrEnum):
    """What `usage --by` takes. It stands here so that `--help` need not import a view."""

    DAY = auto()
    PROJECT = auto()
    SESSION = auto()
    MODEL = auto()
    SOURCE = auto()
