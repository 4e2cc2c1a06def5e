"""For a detector or a simulator that knows which object is which."""

import numpy as np

import pellmell as pm


class Ids(pm.Matcher):
    """Pair the objects that have the same number in a field. A negative number is no identity.

    Give that field the role "memory", so that the learner does not take it for a feature. A
    number that two objects of one scene share identifies neither.
    """

    @pm.options
    class Options:
        field: str = pm.option("id", "The field of the identities.", examples=("x",))

    options: Options

    def setup(self) -> None:
        names, name = [field.name for field in self.schema.objects], self.options.field
        if name not in names:
            advice = pm.suggest(name, names)
            raise pm.MisfitError(f"the objects have no field {name!r}. {advice}".rstrip("."))
        self._column = names.index(name)

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        successor, new = np.full(len(before.objects), -1), self._rows(after)
        for identity, row in self._rows(before).items():
            if row >= 0:
                successor[row] = new.get(identity, -1)
        return pm.Match(successor)

    def _rows(self, scene: pm.Scene) -> dict[float, int]:
        """Each identity's row, or -1 if it has several."""
        rows: dict[float, int] = {}
        for row, identity in enumerate(scene.objects[:, self._column].tolist()):
            if identity >= 0:
                rows[identity] = -1 if identity in rows else row
        return rows
