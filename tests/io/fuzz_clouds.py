"""Fuzz the cloud readers under a memory cap (POSIX only). From the project's root:

    python -m tests.io.fuzz_clouds --seconds 600

Each mutated file must give a valid cloud, the same whole as in parts, or a one-line InputError
that names it, within five CPU seconds. One file of each kind of failure is kept. Set
NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR to check the kernels' indices as well.
"""

import argparse
import collections
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.clouds import open_cloud, read_cloud
from tests.support.cloud_forms import FORMS, sample

WORDS = [
    *b"0 -1 255 256 1e999 1e-999 nan inf 4294967295 999999999999 . - e list float double".split(),
    *b'uchar int64 element vertex property end_header x red , ; " # rgb F U 8 ascii'.split(),
    *(b"", b" ", b"\t", b"\n", b"\r", b"\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"9" * 400),
]


def mutate(data, chance):
    # Headers are short, but hold most of the decisions.
    at = chance.randrange(min(len(data), chance.choice([400, len(data)])) + 1)
    word, length = chance.choice(WORDS), chance.choice([1, 2, 8, 64])
    match chance.randrange(7):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + chance.randbytes(1) + data[at + 1 :]
        case 2:
            return data[:at] + word + data[at + len(word) :]
        case 3:
            return data[:at] + word + data[at:]
        case 4:
            return data[:at] + data[at + length :]
        case 5:
            return data[:at] + data[at : at + length] * chance.choice([1, 3, 3000]) + data[at:]
    return data[:at] + re.sub(rb"[\w.]+", lambda _: word, data[at:], count=1)


def in_parts(path):
    file = open_cloud(path)
    parts = file.split(max(5, file.count // 4))
    rules = file.settle([part.survey(3) for part in parts])
    return np.concatenate([block.xyz for part in parts for block in part.blocks(rules)])


def check(path):
    """Whether the file was read. Raises anything that is not a proper refusal."""
    results = []
    for read in (lambda path: read_cloud(path).xyz, in_parts):
        try:
            results.append(read(path))
            assert len(results[-1]) and np.isfinite(results[-1]).all()
        except InputError as error:
            assert str(path) in str(error) and "\n" not in str(error), "a poor message"
            results.append(None)
    assert np.array_equal(*results), "whole and parts differ"
    return results[0] is not None


def time_out(*_):
    # The readers let this one exception through.
    raise KeyboardInterrupt("too slow")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gigabytes", type=int, default=2)
    options = parser.parse_args()
    folder, chance = Path(tempfile.mkdtemp(prefix="pcqa-fuzz-")), random.Random(options.seed)
    seeds = {form: write(*sample(20)) for form, write in FORMS.items()}
    for form, data in seeds.items():
        (folder / form).write_bytes(data)
        assert check(folder / form)
    resource.setrlimit(resource.RLIMIT_AS, (options.gigabytes << 30,) * 2)
    signal.signal(signal.SIGPROF, time_out)
    warnings.simplefilter("error", RuntimeWarning)
    print(f"Files are in {folder}; after an abort, the newest is the cause.", flush=True)
    outcomes, stop = collections.Counter(), time.monotonic() + options.seconds
    while time.monotonic() < stop:
        form, data = chance.choice(list(seeds.items()))
        for _ in range(chance.choice([1, 1, 2, 4])):
            data = mutate(data, chance)
        (folder / form).write_bytes(data)
        signal.setitimer(signal.ITIMER_PROF, 5)
        try:
            outcomes["read" if check(folder / form) else "refused"] += 1
        except (Exception, KeyboardInterrupt) as error:
            if isinstance(error, KeyboardInterrupt) and not error.args:
                break
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__} in {frame.name}:{frame.lineno} on {Path(form).suffix}"
            if kind not in outcomes:
                kept = (folder / form).rename(folder / f"failure-{len(outcomes)}-{form}")
                print(kind, str(error)[:100], kept.name, flush=True)
            outcomes[kind] += 1
    print(dict(outcomes))
    sys.exit(bool(set(outcomes) - {"read", "refused"}))


if __name__ == "__main__":
    main()
