"""Optimal reciprocal collision avoidance (van den Berg, Guy, Lin and Manocha, 2011).

Each neighbour rules out a half-plane of velocities. A walker takes the velocity nearest to the one
it prefers among those that are left.
"""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pellmell.jit import Layout, entry, inner

Points: TypeAlias = Annotated[NDArray[Any], Layout(np.complex128, 1)]

NEIGHBOURS = 10
NEIGHBOUR_RANGE = 10.0  # metres
HORIZON = 5.0  # seconds
_PARALLEL = 1e-9
_BISECTIONS = 20


class Gait(NamedTuple):
    """What all walkers share."""

    clearance: float  # the least distance between two centres
    speed: float  # the greatest
    step: float  # in seconds


@entry
def steer(
    places: Points, velocities: Points, walker: int, preferred: complex, gait: Gait
) -> complex:
    """The next velocity of one of the walkers."""
    offsets = places - places[walker]
    distances = np.abs(offsets)
    distances[walker] = np.inf
    points, normals = np.zeros(NEIGHBOURS, np.complex128), np.zeros(NEIGHBOURS, np.complex128)
    count = 0
    while count < NEIGHBOURS and distances.min() < NEIGHBOUR_RANGE:
        other = distances.argmin()
        change, normals[count] = _escape(
            offsets[other], velocities[walker] - velocities[other], gait
        )
        points[count] = velocities[walker] + change / 2  # the other is trusted with its half
        distances[other] = np.inf
        count += 1
    return _least_bad(points[:count], normals[:count], preferred, gait.speed)


@inner
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inner
def _escape(offset: complex, closing: complex, gait: Gait) -> tuple[complex, complex]:
    """The change that takes `closing` to the edge of the velocity obstacle, and the normal there.

    The obstacle is a cone whose tip is cut off by a disc.
    """
    distance = abs(offset)
    overlapping = distance <= gait.clearance
    time = gait.step if overlapping else HORIZON
    from_disc = closing - offset / time
    if overlapping or _dot(from_disc, offset) < -gait.clearance * abs(from_disc):
        normal = from_disc / abs(from_disc) if from_disc != 0 else 1 + 0j
        return (gait.clearance / time - abs(from_disc)) * normal, normal
    side = 1.0 if _dot(from_disc, 1j * offset) > 0 else -1.0
    leg = offset * complex(math.sqrt(distance**2 - gait.clearance**2), side * gait.clearance)
    leg /= distance**2
    return _dot(closing, leg) * leg - closing, side * 1j * leg


@inner
def _least_bad(points: Points, normals: Points, preferred: complex, speed: float) -> complex:
    """As `_nearest`. Where no velocity is safe, all half-planes give way by the same amount."""
    found, best = _nearest(points, normals, preferred, speed)
    if found:
        return best
    too_little, enough, best = 0.0, np.abs(points).max(), 0j
    for _ in range(_BISECTIONS):
        slack = (too_little + enough) / 2
        found, velocity = _nearest(points - slack * normals, normals, preferred, speed)
        if found:
            enough, best = slack, velocity
        else:
            too_little = slack
    return best


@inner
def _nearest(
    points: Points, normals: Points, preferred: complex, speed: float
) -> tuple[bool, complex]:
    """The v nearest to `preferred` with |v| <= speed and (v - point) . normal >= 0 for all."""
    best = preferred * speed / max(abs(preferred), speed)
    for edge in range(len(points)):
        if _dot(best - points[edge], normals[edge]) >= 0:
            continue
        # The answer now lies on this edge: foot + t along, with t from low to high.
        foot, along = _dot(points[edge], normals[edge]) * normals[edge], 1j * normals[edge]
        if abs(foot) > speed:
            return False, best
        high = math.sqrt(speed**2 - abs(foot) ** 2)
        low = -high
        for earlier in range(edge):
            slope = _dot(along, normals[earlier])
            shortfall = _dot(points[earlier] - foot, normals[earlier])
            if slope > _PARALLEL:
                low = max(low, shortfall / slope)
            elif slope < -_PARALLEL:
                high = min(high, shortfall / slope)
            elif shortfall > 0:
                return False, best
        if low > high:
            return False, best
        best = foot + min(max(_dot(preferred, along), low), high) * along
    return True, best


@entry
def advance(places: Points, velocities: Points, goals: Points, gait: Gait) -> None:
    """Move every walker a step towards its goal. Within a second of it, a walker slows down."""
    chosen = np.empty_like(velocities)
    for walker in range(len(places)):
        to_go = goals[walker] - places[walker]
        preferred = to_go * gait.speed / max(abs(to_go), gait.speed)
        chosen[walker] = steer(places, velocities, walker, preferred, gait)
    for walker in range(len(places)):
        velocities[walker] = chosen[walker]
        places[walker] += gait.step * chosen[walker]
