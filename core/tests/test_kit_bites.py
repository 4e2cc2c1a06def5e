"""The kit catches each fault in the folder `faults`."""

import importlib
import pkgutil

import pytest

import faults
from faults import BROKEN, environments, filters, memories, models, sensors, supports
from pellmell import testing
from pellmell.testing._standins import Shared, Tracking

for module in pkgutil.iter_modules(faults.__path__):
    importlib.import_module(f"faults.{module.name}")


@pytest.mark.parametrize(("cls", "name", "saying"), BROKEN)
def test_the_kit_catches_a_broken_component(cls, name, saying, monkeypatch):
    monkeypatch.setattr("pellmell.testing._search._SECONDS", 1000)  # whatever the machine's speed
    [check] = [check for check in testing.checks(cls) if check.property.name == name]
    with pytest.raises(testing.ConformanceError, match=f"breaks {name}:") as failure:
        check.run(examples=30, shrinks=0)
    assert saying in str(failure.value)


def test_every_property_has_a_broken_component():
    assert {case.values[1] for case in BROKEN} == {one.name for one in testing.PROPERTIES}


# The broken ones fail by their own fault: what they are made from passes.
@pytest.mark.parametrize(
    "cls",
    [
        environments.Ring,
        sensors.Brightest,
        Tracking,
        memories.Lingers,
        Shared,
        filters.Traces,
        models.Drifts,
        supports.Taken,
    ],
)
def test_the_kit_passes_a_sound_component(cls):
    testing.check(cls, examples=1)
