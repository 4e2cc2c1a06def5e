"""The stated limits. Input past one is refused before anything is allocated."""

from pellmell._errors import MisfitError

MAX_OBJECTS = 10_000  # the most objects in a scene
MAX_FIELDS = 256
MAX_ACTIONS = 1_024  # the most discrete actions
MAX_FRAME_VALUES = 2**25
MAX_BOUND = 1e15  # whole numbers stay exact in a float
MAX_SPEC_BYTES = 2**20
MAX_EXTENDS_DEPTH = 16
MAX_LAYERS = 128
MAX_PART_BYTES = 256 * 2**20
MAX_CHECKPOINT_BYTES = 4 * 2**30


def check_memory(what: str, floats: int, advice: str, other: str = "schema") -> None:
    """Refuse to hold `floats` numbers if they would pass the limit for one part."""
    if 8 * floats > MAX_PART_BYTES:
        raise MisfitError(
            f"{what} would take {8 * floats // 2**20:,} MiB, past the limit of "
            f"{MAX_PART_BYTES // 2**20} MiB; {advice}",
            other,
        )
