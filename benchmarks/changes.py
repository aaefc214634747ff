"""The waits that users meet, beside those of another version, in one run of a few minutes.

    xvfb-run -a -s "-screen 0 1366x768x24" python benchmarks/changes.py [DATA] --before SRC

DATA is as for speed.py, and SRC is the `src` folder of the other version. Each version has a
process of its own, and they take turns. All times are wall times, so the machine must be idle.
"""

# Chromaseg is imported late, once a process knows which version it is to measure.

import argparse
import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import seconds

OWN_SOURCE = Path(__file__).resolve().parents[1] / "src"
PALETTES = {"kmeans": "K-means, 2", "larfsom": "LARFSOM", "borders": "Borders"}
STROKES, STROKES_ON_LARGE = 15, 2
FOLDER_IMAGES = 200


def use(source):
    sys.path.insert(0, str(source))


@cache
def application():
    from painting import Application

    return Application()


def median_ms(action, runs):
    action()
    return 1000 * statistics.median(seconds(action) for _ in range(runs))


def stroke(data):
    from painting import measure, picture

    found = measure(application(), "Pixel Classifier", *picture(data, 1024), STROKES)
    return {"Mouse release to mask on screen, 1024² (ms)": statistics.median(found.on_screen)}


def threads(data):
    from inputs import flat
    from scaling import times

    on = flat(data, "seedlings", 2048)
    one, two = (1000 * sum(times(on, count)) for count in (1, 2))
    return {"Train and segment 2048² (ms)": two, "Two threads against one (×)": one / two}


def palette(data, name, side):
    from inputs import flat
    from speed import WORK, in_widget

    application()
    on = flat(data, "seedlings", side)
    call = median_ms(partial(WORK[name].call, on), 5 if side <= 2048 else 1)
    return {
        f"{name}, {side}²: the Python call (ms)": call,
        f"{name}, {side}²: the widget (ms)": 1000 * in_widget(WORK[name], on),
    }


def hold(data):
    from painting import measure, picture

    found = measure(application(), "Pixel Classifier", *picture(data, 8192), STROKES_ON_LARGE)
    return {"Longest hold of the GUI thread, painting 8192² (ms)": max(found.holds)}


def small(data):
    from inputs import flat
    from speed import WORK

    on = flat(data, "seedlings", 256)
    return {f"{name}, 256² (ms)": median_ms(partial(w.call, on), 9) for name, w in WORK.items()}


def small_peers(data):
    """For each row of `small`, the quickest of its peers."""
    from inputs import flat
    from speed import WORK, run_peer

    on, rows = flat(data, "seedlings", 256), {}
    timed = cache(lambda peer, count: 1000 * run_peer(peer, on, count)[1])
    for name, work in WORK.items():
        count = int(work.call(on).max())
        time, title = min((timed(peer, count), title) for title, peer in work.peers.items())
        rows[f"{name}, 256² (ms)"] = f"{title}: {time:.1f}"
    return rows


def commands(data, sources):
    import folders

    with TemporaryDirectory() as folder, chdir(folder):
        one = folders.one_image(data, sources)
        show({"`chromaseg segment`, one 2048² TIFF (s)": [wall for wall, _ in one.values()]})
        many = folders.many_images(data, sources, FOLDER_IMAGES)
        title = f"`chromaseg segment`, {FOLDER_IMAGES} images of 256² (s)"
        show({title: [wall for wall, _ in many.values()]})


def show(rows, peers=None):
    for title, (before, now) in rows.items():
        gain = "" if title.endswith("(×)") else f"{before / now:.2f}×"
        figures = (f"{value:.0f}" if value >= 100 else f"{value:.3g}" for value in (before, now))
        print(
            "|", " | ".join([title, *figures, gain, (peers or {}).get(title, "")]), "|", flush=True
        )


PARTS = {
    "stroke": stroke,
    "threads": threads,
    "commands": commands,
    "small": small,
    **{f"{key}-2048": partial(palette, name=name, side=2048) for key, name in PALETTES.items()},
    "hold": hold,
    **{f"{key}-8192": partial(palette, name=name, side=8192) for key, name in PALETTES.items()},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--before", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=list(PARTS), choices=PARTS)
    arguments = parser.parse_args()
    data = arguments.data and arguments.data.resolve()
    sources = {"before": arguments.before.resolve(), "now": OWN_SOURCE}
    fresh = multiprocessing.get_context("spawn")
    print("| What | Before | Now | Faster by | Quickest peer |\n|---|--:|--:|--:|---|", flush=True)
    with ExitStack() as stack:
        versions = [
            stack.enter_context(ProcessPoolExecutor(1, fresh, use, [source]))
            for source in sources.values()
        ]
        for part in (PARTS[name] for name in arguments.only):
            if part is commands:
                commands(data, sources)
                continue
            before, now = (version.submit(part, data).result() for version in versions)
            peers = versions[1].submit(small_peers, data).result() if part is small else None
            show({title: (before[title], now[title]) for title in now}, peers)


if __name__ == "__main__":
    main()
