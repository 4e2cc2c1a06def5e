"""The parts of a spec that say how a run trains and scores an agent."""

from typing import Any

import pellmell as pm


@pm.options
class Evaluation:
    episodes: int = pm.option(30, "Episodes that score the frozen policy.", at_least=0)
    max_steps: int = pm.option(1000, "The longest evaluation episode.", at_least=1)
    discount: float | None = pm.option(
        None, "Discounts the score; unset, the learner's.", at_least=0, at_most=1
    )
    during: float = pm.option(
        0.1, "Steps that score frozen copies during training, for each of its own.", at_least=0
    )


@pm.options
class Teaching:
    steps: int = pm.option(10_000, "Steps in this stage.", at_least=1)
    environment: dict[str, Any] = pm.option({}, "The environment's options that differ in it.")


def evaluation_of(spec: pm.Spec) -> Evaluation:
    return pm.structure(spec.evaluation, Evaluation, "evaluation")


def stages(spec: pm.Spec) -> list[pm.Spec]:
    """A spec for each teaching stage, and then the spec itself."""
    taught = [
        pm.Spec(
            steps=stage.steps,
            discount=spec.discount,
            detector=spec.detector,
            environment=stage.environment
            if "name" in stage.environment
            else pm.merge(spec.environment, stage.environment),
        )
        for stage in pm.structure(spec.teaching, list[Teaching], "teaching")
    ]
    return [*taught, spec]
