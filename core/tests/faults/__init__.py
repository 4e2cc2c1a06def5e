"""For every property of the kit, a component with one fault that it catches."""

import pytest

BROKEN = []


def breaks(name, saying):
    """Record which property a class breaks, and words that the report must hold."""

    def record(cls):
        BROKEN.append(pytest.param(cls, name, saying, id=f"{name}-{cls.__name__}"))
        return cls

    return record
