"""Matchers for pellmell: which object became which."""

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_matchers() -> pm.Components:
    return {
        "greedy": "pellmell_matching.matchers.greedy:Greedy",
        "optimal": "pellmell_matching.matchers.optimal:Optimal",
        "motion": "pellmell_matching.matchers.motion:Motion",
    }
