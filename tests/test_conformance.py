"""Every installed component goes through the kit. The registry lists them, so none is missed."""

import pellmell as pm
from pellmell import testing

REGISTRY = pm.Registry()
NAMES = sorted({entry.name for entry in REGISTRY.entries if entry.kind in pm.KINDS})

# At their full sizes, these would only make the checks slow.
SMALLER = {"egocentric": {"bits": 8}, "tiles": {"bits": 12}, "imitation": {"updates": 20}}
EXAMPLES = 2  # besides a large scene and a long episode

test_conformance = testing.conformance(
    *(name for name in NAMES if name not in SMALLER), registry=REGISTRY, examples=EXAMPLES
)
test_egocentric, test_tiles, test_imitation = (
    testing.conformance(name, options=options, registry=REGISTRY, examples=EXAMPLES)
    for name, options in SMALLER.items()
)


def test_no_plugin_is_broken_and_every_kind_has_components():
    assert REGISTRY.broken == {}
    assert all(REGISTRY.names(kind) for kind in pm.KINDS)
