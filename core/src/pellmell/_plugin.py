"""The core's own parts register through an entry point, as any plugin's do."""

from pellmell._hooks import Components, hookimpl


@hookimpl
def pellmell_matchers() -> Components:
    return {"none": "pellmell._trivial:NoMatcher"}


@hookimpl
def pellmell_memories() -> Components:
    return {"none": "pellmell._trivial:NoMemory"}


@hookimpl
def pellmell_attributors() -> Components:
    return {"none": "pellmell._trivial:NoAttributor", "pooled": "pellmell._trivial:Pooled"}


@hookimpl
def pellmell_parameterizations() -> Components:
    return {"none": "pellmell._trivial:NoParameterization"}


@hookimpl
def pellmell_filters() -> Components:
    return {"none": "pellmell._trivial:NoFilter"}


@hookimpl
def pellmell_fusions() -> Components:
    return {"sum": "pellmell._trivial:Sum"}


@hookimpl
def pellmell_supports() -> Components:
    return {"none": "pellmell._trivial:NoSupport"}


@hookimpl
def pellmell_explorers() -> Components:
    return {"random": "pellmell._trivial:Random"}
