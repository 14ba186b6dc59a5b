import numpy as np
import pytest
import shapely
from support import rect

from mmvtext_plugins.core import geometry
from mmvtext_plugins.core.geometry import Hulls, iou_matrix, polygons_to_quads, reading_order


def shapely_iou(a, b):
    a, b = (shapely.convex_hull(shapely.multipoints(quads)) for quads in (a, b))
    shared = shapely.area(shapely.intersection(a[:, None], b))
    union = shapely.area(a)[:, None] + shapely.area(b) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 1e-9)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("grid", [True, False])
def test_iou_equals_shapely(seed, grid):
    """A small grid gives many crossed, dented, flat and touching quads."""
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 5, (2, 60, 4, 2)) if grid else rng.uniform(-50, 900, (2, 60, 4, 2))
    np.testing.assert_allclose(iou_matrix(a, b), shapely_iou(a, b), atol=1e-9)


@pytest.mark.parametrize("angle", np.linspace(0, np.pi, 13))
def test_a_box_slid_along_its_own_edges(angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    a, b = (np.reshape(rect(x, 0, 90, 17), (1, 4, 2)) @ turn + 333.3 for x in (0, 30))
    assert iou_matrix(a, b)[0, 0] == 0.5
    assert iou_matrix(a, a)[0, 0] == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_sweep_finds_each_overlap_once(seed, monkeypatch):
    monkeypatch.setattr(geometry, "_CANDIDATES_AT_ONCE", 50)
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-40, 40, (2, 150, 1, 2)) + rng.uniform(0, 15, (2, 150, 4, 2))
    frame_a, frame_b = rng.integers(0, 3, (2, 150))
    batches = geometry.nearby_pairs(Hulls.of(a), Hulls.of(b), frame_a, frame_b)
    found = [pair for rows in batches for pair in zip(*rows)]
    expected = (shapely_iou(a, b) > 0) & (frame_a[:, None] == frame_b)
    assert len(found) == len(set(found))
    assert set(zip(*expected.nonzero())) <= set(found)
    assert all(frame_a[i] == frame_b[j] for i, j in found)


def test_reading_order_from_any_order():
    quad = np.array([[10.0, 12], [110, 2], [113, 25], [12, 36]])
    shuffled = np.array([np.random.default_rng(seed).permutation(quad) for seed in range(40)])
    assert (reading_order(shuffled) == quad).all()


def test_a_polygon_becomes_its_rectangle():
    outline = [0, 0, 50, 0, 100, 0, 100, 20, 50, 18, 0, 20]
    np.testing.assert_allclose(polygons_to_quads([outline]).ravel(), rect(), atol=1e-9)
    assert polygons_to_quads([]).shape == (0, 4, 2)
