"""How the inner loops are compiled.

Counting references to arrays costs more than a short loop does. Without Numba's runtime a `loop`
counts none, but it cannot allocate either: its caller hands it the arrays to fill. An `allocating`
function can, and a loop may call it if it returns no array.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def _compiler(**changes: Any) -> Callable[[F], F]:
    options: dict[str, Any] = {"cache": True, "error_model": "numpy", "_nrt": False, **changes}
    return cast("Callable[[F], F]", njit(**options))


loop = _compiler()
inlined = _compiler(forceinline=True)
allocating = _compiler(_nrt=True)
fused = _compiler(fastmath={"contract"})  # a * b + c is one operation
