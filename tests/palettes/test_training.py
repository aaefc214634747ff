"""How LARFSOM and K-means find their colours."""

import numpy as np
import pytest
from sklearn.cluster import KMeans as ReferenceKMeans

import napari_chromaseg as cs
from napari_chromaseg.palettes.published_larfsom import train


def reference_twcv(image, clusters):
    pixels = image.reshape(-1, image.shape[-1]).astype(float)
    return ReferenceKMeans(clusters, n_init=3, random_state=0).fit(pixels).inertia_


def plain_larfsom(pixels, threshold):
    """The paper's steps, for pixels in the order in which they are shown."""
    nodes, wins, moves, links = list(pixels[:2]), [0, 0], [np.inf] * 2, {(0, 1)}
    for iteration, pixel in enumerate(pixels[2:], 1):
        s1, s2 = np.argsort(np.linalg.norm(np.array(nodes) - pixel, axis=1), kind="stable")[:2]
        wins[s1] += 1
        links.add((min(s1, s2), max(s1, s2)))
        field = np.linalg.norm(nodes[s1] - nodes[s2])
        if field and np.exp(-np.linalg.norm(pixel - nodes[s1])) / field < threshold:
            triangle = [(min(s1, s2), max(s1, s2)), (s1, len(nodes)), (s2, len(nodes))]
            nodes, wins, moves = [*nodes, pixel], [*wins, 0], [*moves, np.inf]
            lengths = [np.linalg.norm(nodes[a] - nodes[b]) for a, b in triangle]
            links = (links | set(triangle)) - {triangle[np.argmax(lengths)]}
        else:
            move = 0.3 * 0.05 ** (min(wins[s1], 100) / 100) * (pixel - nodes[s1])
            nodes[s1], moves[s1] = nodes[s1] + move, move @ move
        if np.mean(moves) <= 1e-4:
            return np.array(nodes), links, iteration
    raise AssertionError("It never settled")


@pytest.mark.parametrize("threshold", [1.0, 1.65, 2.65])
def test_published_training_agrees_with_a_plain_version(threshold):
    pixels = np.random.default_rng(1).random((3000, 3))
    nodes, links, iterations = train(pixels.T, threshold, np.random.default_rng(2))
    shown = pixels[np.random.default_rng(2).integers(len(pixels), size=20_000)]
    plain_nodes, plain_links, plain_iterations = plain_larfsom(shown, threshold)
    assert iterations == plain_iterations
    np.testing.assert_allclose(nodes, plain_nodes)
    assert set(map(tuple, np.argwhere(np.triu(links)))) == plain_links


def test_published_training_ends_on_colours_that_always_ask_for_a_node():
    image = np.random.default_rng(0).integers(2, size=(30, 30, 3)).astype(np.uint8) * 255
    model = cs.Larfsom.paper(100).fit(image)
    assert len(model.palette) <= 255 and np.isfinite(model.palette).all()


@pytest.mark.parametrize("clusters", [2, 12])
def test_kmeans_is_as_good_as_scikit_learn(photo, clusters):
    model = cs.KMeans(clusters).fit(photo)
    assert len(model.palette) == clusters
    assert model.measure(photo).twcv <= 1.01 * reference_twcv(photo, clusters)


def test_larfsom_is_steady_and_as_good_as_kmeans(photo):
    models = [cs.Larfsom(seed=seed).fit(photo) for seed in range(6)]
    assert np.ptp([model.measure(photo).psnr for model in models]) <= 1.5
    ratio = models[0].measure(photo).twcv / reference_twcv(photo, len(models[0].palette))
    assert 10 * np.log10(ratio) <= 0.3


def test_more_detail_gives_more_colours(photo):
    sizes = [len(cs.Larfsom(detail).fit(photo).palette) for detail in (1, 1.65, 2.65, 4)]
    assert sizes == sorted(set(sizes))


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_colour_gets_its_own_node(photo, seed):
    image = photo.copy()
    image[:10, :10] = (0, 255, 0)
    assert image[:10, :10].size < 0.005 * image.size
    palette = cs.Larfsom(seed=seed).fit(image).palette
    assert np.abs(palette - (0, 255, 0)).max(axis=1).min() < 1


@pytest.mark.parametrize("model", [cs.Larfsom(), cs.KMeans(9)])
def test_flat_colours_get_one_node_each(model):
    colours = np.array([(0, 0, 0), (0, 0, 200), (250, 0, 0), (255, 255, 255)], np.uint8)
    image = colours[np.random.default_rng(0).integers(4, size=(40, 40))]
    np.testing.assert_array_equal(model.fit(image).palette, colours)


def test_detail_means_the_same_for_a_dim_image_and_for_any_number_of_channels(photo):
    grey = photo[..., :1]
    images = [grey, grey.astype(np.uint16) + 300, grey * 1e-6, grey.repeat(6, axis=2)]
    sizes = {len(cs.Larfsom().fit(image).palette) for image in images}
    assert len(sizes) == 1 and sizes.pop() > 3


def test_links_join_neighbouring_colours():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
    model = cs.Larfsom().fit(ramp)
    assert model.links.tolist() == [[i, i + 1] for i in range(len(model.palette) - 1)]
