"""Other trackers, each as a function from frames to an identity for each row, or -1.

A frame holds points, or boxes as (left, top, width, height, confidence). This file imports
nothing of pellmell, since norfair pins an old NumPy and runs it in an environment of its own.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

Frames = Sequence[np.ndarray]


def corners(rows: np.ndarray, side: float) -> np.ndarray:
    """Boxes, or a square of this side round each point, as two corners."""
    if rows.shape[1] == 2:
        return np.hstack([rows - side / 2, rows + side / 2])
    return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])


def roboflow(frames: Frames, name: str, side: float = 0.0, **options: Any) -> Iterator[np.ndarray]:
    import supervision
    import trackers

    tracker = getattr(trackers, name)(**options)
    for rows in frames:
        confidence = rows[:, 4] if rows.shape[1] > 2 else np.ones(len(rows))
        given = supervision.Detections(
            corners(rows, side), confidence=confidence, data={"row": np.arange(len(rows))}
        )
        tracked, identities = tracker.update(given), np.full(len(rows), -1)
        if len(tracked):
            identities[tracked.data["row"]] = tracked.tracker_id
        yield identities


def trackpy(frames: Frames, reach: float, memory: int, predict: bool) -> Iterator[np.ndarray]:
    import pandas as pd
    import trackpy as library

    library.quiet()
    warnings.filterwarnings("ignore", "Could not generate velocity field")
    options = {"memory": memory, "adaptive_stop": reach / 20, "adaptive_step": 0.9}
    if not predict:
        yield from (np.array(ids, int) for _, ids in library.link_iter(frames, reach, **options))
        return
    tables = [pd.DataFrame(r, columns=["x", "y"]).assign(frame=t) for t, r in enumerate(frames)]
    predictor = library.predict.NearestVelocityPredict()
    linked = predictor.link_df_iter([table for table in tables if len(table)], reach, **options)
    for table in tables:
        yield next(linked)["particle"].to_numpy() if len(table) else np.zeros(0, int)


def norfair(frames: Frames, **options: Any) -> Iterator[np.ndarray]:
    import norfair as library

    tracker = library.Tracker(**options)
    for frame, rows in enumerate(frames):
        shapes = rows[:, None] if rows.shape[1] == 2 else corners(rows, 0).reshape(-1, 2, 2)
        given = [library.Detection(points, data=(frame, row)) for row, points in enumerate(shapes)]
        identities = np.full(len(rows), -1)
        for track in tracker.update(given):
            if track.last_detection.data[0] == frame:
                identities[track.last_detection.data[1]] = track.id
        yield identities


def timed(identities: Iterator[np.ndarray]) -> tuple[list[list[int]], float]:
    """Each frame's identities, and the median CPU seconds that one took."""
    found, marks = [], [time.process_time()]
    for frame in identities:
        marks.append(time.process_time())
        found.append(frame)
    return [frame.tolist() for frame in found], float(np.median(np.diff(marks)))


def norfair_elsewhere(frames: Frames, **options: Any) -> tuple[list[list[int]], float]:
    """`timed(norfair(...))`, run by the Python that $NORFAIR_PYTHON names."""
    request = json.dumps([[rows.tolist() for rows in frames], frames[0].shape[1], options])
    command = [os.environ["NORFAIR_PYTHON"], __file__]
    answer = subprocess.run(command, input=request, stdout=subprocess.PIPE, text=True, check=True)
    return tuple(json.loads(answer.stdout))


if __name__ == "__main__":
    listed, columns, asked = json.load(sys.stdin)
    arrays = [np.reshape(rows, (-1, columns)) for rows in listed]
    json.dump(timed(norfair(arrays, **asked)), sys.stdout)
