import numpy as np
import pytest

from jaxsim import grid


@pytest.mark.parametrize(
    ("view", "shape"),
    [
        (grid.View(0), (1, 1, 1, 1)),
        (grid.View(ahead=3, behind=1, sides=2, round=True), (2, 3, 4, 5)),
    ],
)
def test_a_crop_is_a_read_with_the_channels_last(view, shape):
    rng = np.random.default_rng(0)
    images, scale = rng.integers(1, 256, shape, np.uint8), rng.random(shape[1])
    cells, which = rng.integers(0, shape[2:], (12, 2)), rng.integers(0, shape[0], 12)
    present = np.arange(12) > 1
    each = np.stack([view.read(list(map(grid.Layer, image)), cells, present) for image in images])
    expected = each[which, np.arange(12)].transpose(0, 2, 3, 1) * scale
    np.testing.assert_allclose(view.crop(images, cells, present, which, scale), expected, 1e-6)


@pytest.mark.parametrize("images", [[], np.ones((2, 3, 3)), [[np.ones((2, 2)), np.ones((2, 3))]]])
def test_images_of_another_shape_are_refused(images):
    with pytest.raises(ValueError, match="images must be"):
        grid.View(1).crop(images, np.zeros((1, 2), int), np.ones(1, bool))
