"""Every reader, on cut and damaged files: it refuses by name or reads, and never hangs, crashes or fills memory."""

import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ivector import IvectorExtractor
from isogloss.gmm.model_files import read_extractor, read_gmm, write_extractor, write_gmm
from isogloss.gmm.posteriors import Posteriors, write_posteriors
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.io.tables import COMPRESSED, read_table, write_entries

RNG = np.random.default_rng(0)
GMM = DiagonalGmm(np.array([0.25, 0.75]), RNG.normal(size=(2, 3)), RNG.uniform(0.5, 2, (2, 3)))
MATRIX = RNG.normal(size=(9, 3)).astype(np.float32)
POSTERIORS = Posteriors.of(GMM, MATRIX, 2, 0.1)
EXTRACTOR = IvectorExtractor(RNG.normal(size=(6, 2)).astype(np.float32), 2)


def table(flags, value, *encode, decode=()):
    return (
        lambda path: write_entries(f"{flags}:{path}", [("key", value)], *encode),
        lambda path: list(read_table(f"ark:{path}", *decode)),
    )


KINDS = {
    "matrix": table("ark", MATRIX),
    "doubles": table("ark", MATRIX.astype(float)),
    "vector": table("ark", MATRIX[0]),
    "text": table("ark,t", MATRIX),
    "compressed": table("ark", MATRIX, COMPRESSED),
    "two-byte": table("ark", MATRIX[:4], COMPRESSED),
    "posteriors": table("ark", POSTERIORS, write_posteriors, decode=[Posteriors.read]),
    "text-posteriors": table("ark,t", POSTERIORS, write_posteriors, decode=[Posteriors.read]),
    "transform": (lambda path: write_matrix(path, MATRIX), read_matrix),
    "dubm": (lambda path: write_gmm(path, GMM), read_gmm),
    "ie": (lambda path: write_extractor(path, EXTRACTOR, GMM), lambda path: read_extractor(path, GMM)),
}
EXTREMES = st.sampled_from(
    [b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\xff\xff\xff\xff", b"\0\0\0\0", b"\0\0\0\x40", b"PKL"]
)


@pytest.fixture(scope="module", params=KINDS)
def sample(request, tmp_path_factory):
    path, (write, read) = tmp_path_factory.mktemp("damage") / "victim", KINDS[request.param]
    write(path)
    read(path)
    return path, path.read_bytes(), read


def is_refused(read, path):
    tracemalloc.start()
    started = time.process_time()
    try:
        read(path)
        return False
    except InputError as error:
        assert path.name in str(error)
        return True
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100e6 and time.process_time() - started < 10


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif not isinstance(value, str | int | float | None):
        for part in value if isinstance(value, list | tuple) else vars(value).values():
            yield from arrays_in(part)


def test_a_cut_at_any_byte_is_refused(sample):
    path, content, read = sample
    for length in range(1, len(content.rstrip())):
        path.write_bytes(content[:length])
        assert is_refused(read, path), length


@settings(max_examples=120)
@given(
    st.lists(
        st.tuples(st.integers(0, 60) | st.integers(0, 999), EXTREMES | st.binary(max_size=4), st.booleans()),
        min_size=1,
        max_size=3,
    )
)
def test_damage_is_refused_or_harmless(sample, edits):
    path, content, read = sample
    for place, patch, inserted in edits:
        place %= len(content)
        content = content[:place] + patch + content[place + (0 if inserted else len(patch) or 1) :]
    path.write_bytes(content)
    if not is_refused(read, path):
        # These formats have no checksum, so a changed number passes. Nothing may be made up, or be unfit for a model.
        arrays = list(arrays_in(read(path)))
        assert all(each.dtype.kind in "fiu" and each.size <= len(content) for each in arrays)
        assert isinstance(read(path), list) or all(np.isfinite(each).all() for each in arrays)


@pytest.mark.parametrize("place", ["a.ark:1", "a.ark:9", "a.ark:999999999999999999", "a\0.ark:4", "a.ark:4[9:2]", "."])
def test_a_damaged_scp_line_is_refused(tmp_path, place):
    write_entries(f"ark:{tmp_path}/a.ark", [("key", MATRIX)])
    (tmp_path / "a.scp").write_text(f"key {tmp_path}/{place}\n")
    with pytest.raises(InputError, match="key"):
        list(read_table(f"scp:{tmp_path}/a.scp"))
