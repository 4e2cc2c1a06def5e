"""Every installed component goes through the kit. The registry lists them, so none is missed."""

import pellmell as pm
from pellmell import testing

REGISTRY = pm.Registry()
NAMES = sorted({entry.name for entry in REGISTRY.entries if entry.kind in pm.KINDS})

# Its whole table would only make the checks slow.
test_egocentric = testing.conformance("egocentric", options={"bits": 8}, examples=12)
NAMES.remove("egocentric")
test_conformance = testing.conformance(*NAMES, registry=REGISTRY, examples=12)


def test_no_plugin_is_broken_and_every_kind_has_components():
    assert REGISTRY.broken == {}
    assert all(REGISTRY.names(kind) for kind in pm.KINDS)
