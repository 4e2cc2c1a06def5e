import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import pellmell as pm
from pellmell_vision import Patches

SKY, RED, GREEN = (20, 30, 90), (220, 40, 40), (40, 200, 60)


def picture(*boxes, noise=0.0, rng=None):
    frame = np.full((40, 60, 3), SKY, float)
    frame[30:] = 120  # the ground
    for colour, left, top, width, height in boxes:
        frame[top : top + height, left : left + width] = colour
    if noise:
        frame += rng.normal(0, noise, frame.shape)
    return frame.round().clip(0, 255).astype(np.uint8)


def trained(**faults):
    sensor = Patches.like(picture())
    for left in range(0, 50, 2):
        sensor.see(picture((RED, left, 5, 4, 2), **faults))
    return sensor


def test_what_differs_from_the_background_is_an_object_of_its_colour():
    objects = trained().see(picture((RED, 10, 20, 4, 6), (GREEN, 14, 20, 3, 3)))
    assert objects[:, 1:].tolist() == [[11.5, 22.5, 4, 6], [15, 21, 3, 3]]
    assert objects[0, 0] != objects[1, 0]


@pytest.mark.parametrize("noise", [0, 4])
def test_what_mostly_stays_in_one_place_is_still_an_object_and_leaves_no_hole(noise):
    faults, sensor = {"noise": noise, "rng": np.random.default_rng(0)}, Patches.like(picture())
    for turn in range(100):
        sensor.see(picture((RED, 40 if turn % 5 == 4 else 10, 20, 4, 2), **faults))
    for left in (10, 40):
        objects = sensor.see(picture((RED, left, 20, 4, 2), **faults), learn=False)
        assert objects[:, 1].tolist() == [left + 1.5]


def test_a_patch_is_joined_across_a_gap_of_one_pixel_and_no_more():
    stripes = [(RED, left, 20, 1, 3) for left in (10, 12, 15)]
    assert trained().see(picture(*stripes))[:, 3].tolist() == [3, 1]


@pytest.mark.parametrize("noise", [1, 4, 8])
def test_mild_noise_changes_neither_the_objects_nor_their_colours(noise):
    faults = {"noise": noise, "rng": np.random.default_rng(0)}
    sensor, boxes = trained(**faults), [(RED, 10, 20, 4, 6), (GREEN, 40, 32, 3, 3)]
    seen = [sensor.see(picture(*boxes, **faults), learn=turn == 0).tolist() for turn in range(20)]
    assert [row[1:] for row in seen[0]] == [[11.5, 22.5, 4, 6], [41, 33, 3, 3]]
    assert seen.count(seen[0]) >= 19


def test_exposures_are_overlaid_against_flicker():
    sensor = Patches.like(np.stack([picture()] * 2))
    sensor.see(np.stack([picture()] * 2))
    flickering = np.stack([picture((RED, 1, 1, 2, 2)), picture((GREEN, 9, 9, 2, 2))])
    assert sensor.see(flickering, learn=False)[:, 1].tolist() == [1.5, 9.5]


@pytest.mark.parametrize("after_clean_frames", [True, False])
def test_pure_noise_gives_a_bounded_number_of_objects(after_clean_frames):
    rng, sensor = (
        np.random.default_rng(0),
        trained() if after_clean_frames else Patches.like(picture()),
    )
    for _ in range(6):
        assert len(sensor.see(rng.integers(256, size=(40, 60, 3), dtype=np.uint8))) <= 150


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**16), st.sampled_from([0.02, 0.1, 0.3]))
def test_patches_are_scipys_connected_components(seed, density):
    lit = np.random.default_rng(seed).random((20, 30)) < density
    sensor = Patches.like(lit, most=1000)
    sensor.see(np.zeros(lit.shape, np.uint8))
    found = sensor.see(lit.astype(np.uint8), learn=False)
    # Growing each pixel down and to the right closes gaps of one.
    grown = ndimage.binary_dilation(lit, np.ones((2, 2)))
    labels = ndimage.label(grown, np.ones((3, 3)))[0] * lit
    sizes = [(x.stop - x.start, y.stop - y.start) for y, x in ndimage.find_objects(labels)]
    assert sorted(map(tuple, found[:, 3:].tolist())) == sorted(sizes)


def test_it_is_saved_and_frozen_with_the_agent():
    agent = pm.Agent(pm.Schema(actions=2, frame=(40, 60, 3)))
    agent.begin(pm.Scene(frame=picture()))
    for left in range(20):
        agent.observe(pm.Scene(frame=picture((RED, left, 5, 4, 2))), 1.0 * (left == 9), action=0)
    agent.frozen().save(file := io.BytesIO())
    policy = pm.load(file)
    for _ in range(50):  # a sensor that went on learning would take this for background
        policy.observe(pm.Scene(frame=picture((RED, 30, 20, 4, 2))), action=0)
    assert policy.trace.step.after.scene.objects[0, 1] == 31.5
    assert policy.explain().shape == (2, 2)


@pytest.mark.parametrize("frame", [None, picture()[1:], picture() / 255])
def test_a_wrong_frame_is_refused(frame):
    with pytest.raises(pm.PellmellError, match=r"frame of uint8 with shape \(40, 60, 3\)"):
        pm.Agent(pm.Schema(actions=2, frame=(40, 60, 3))).begin(pm.Scene(frame=frame))
