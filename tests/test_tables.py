import pickle
import struct

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ivector import IvectorExtractor
from isogloss.gmm.model_files import read_extractor, read_gmm, write_extractor, write_gmm
from isogloss.io.tables import COMPRESSED, open_table, read_table, write_entries, write_table

MATRIX = np.arange(60, dtype=np.float32).reshape(12, 5) / 7


def read(specifier):
    return dict(read_table(specifier))


@given(
    values=st.lists(
        arrays(np.float32, array_shapes(max_dims=2, max_side=5), elements=st.floats(-1e6, 1e6, width=32)),
        min_size=1,
        max_size=4,
    ),
    flags=st.sampled_from(["ark,scp", "ark,scp,t", "ark,f,scp"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, values, flags):
    folder = tmp_path_factory.mktemp("a b")
    write_entries(f"{flags}:{folder}/a.ark,{folder}/a.scp", ((f"ké{n}", value) for n, value in enumerate(values)))
    for specifier in (f"ark,s,cs:{folder}/a.ark", f"scp:{folder}/a.scp", f"ark:cat '{folder}/a.ark' |"):
        found = read(specifier)
        assert list(found) == [f"ké{n}" for n in range(len(values))]
        for value, back in zip(values, found.values(), strict=True):
            np.testing.assert_array_equal(back, value, strict=True)


@pytest.mark.parametrize(("rows", "columns"), [(9, 1), (300, 39), (2000, 70), (70_000, 3)])
@pytest.mark.parametrize("kind", ["normal", "skewed", "constant", "a constant column"])
def test_compression_loses_no_more_than_kaldiios(tmp_path, rows, columns, kind):
    matrix = np.random.default_rng(rows).standard_normal((rows, columns), np.float32) * 10 - 40
    if kind == "skewed":
        matrix = np.exp(matrix / 10 + 4)
    elif kind != "normal":
        matrix[:, : columns if kind == "constant" else 1] = matrix.max()
    write_entries(f"ark:{tmp_path}/ours.ark", [("key", matrix)], COMPRESSED)
    kaldiio.save_ark(f"{tmp_path}/theirs.ark", {"key": matrix}, compression_method=1)
    ours, theirs = (dict(kaldiio.load_ark(f"{tmp_path}/{name}.ark"))["key"] for name in ("ours", "theirs"))
    assert abs(ours - matrix).max() <= 1.01 * abs(theirs - matrix).max() + 1e-4
    assert abs(ours - matrix).mean() <= 1.01 * abs(theirs - matrix).mean() + 1e-4
    np.testing.assert_allclose(read(f"ark:{tmp_path}/ours.ark")["key"], ours, atol=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_is_not_compressed(tmp_path, value):
    with pytest.raises(InputError, match="not finite"):
        write_entries(f"ark:{tmp_path}/a.ark", [("key", np.where(MATRIX == 1, value, MATRIX))], COMPRESSED)
    assert not list(tmp_path.iterdir())


def test_an_entry_larger_than_one_read(tmp_path, monkeypatch):
    monkeypatch.setattr("isogloss.io.objects._CHUNK", 5000)
    matrix = np.arange(6000, dtype=np.float32).reshape(100, 60).T
    write_entries(f"ark:{tmp_path}/a.ark", [("a", matrix), ("b", matrix)])
    for found in read(f"ark:cat {tmp_path}/a.ark |").values():
        np.testing.assert_array_equal(found, matrix)
    with pytest.raises(InputError, match="cut short"):
        read(f"ark:head -c 20000 {tmp_path}/a.ark |")


@pytest.mark.parametrize(
    ("value", "compression"), [(MATRIX, None), (MATRIX[0], None), (MATRIX, 2), (MATRIX, 3), (MATRIX, 5)]
)
def test_an_archive_cut_at_any_byte_is_refused(tmp_path, value, compression):
    kaldiio.save_ark(str(tmp_path / "whole.ark"), {"key": value}, compression_method=compression)
    np.testing.assert_allclose(read(f"ark:{tmp_path}/whole.ark")["key"], value, atol=0.05)
    content = (tmp_path / "whole.ark").read_bytes()
    for length in range(1, len(content)):
        (tmp_path / "cut.ark").write_bytes(content[:length])
        with pytest.raises(InputError, match=r"cut\.ark"):
            read(f"ark:{tmp_path}/cut.ark")


def test_a_pickle_is_refused_and_not_run(tmp_path):
    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "a.ark").write_bytes(b"key PKL" + pickle.dumps(Planted()))
    with pytest.raises(InputError, match="pickle"):
        read(f"ark:{tmp_path}/a.ark")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("rows", [-1, 2**31 - 1])
def test_an_absurd_size_is_refused(tmp_path, rows):
    (tmp_path / "a.ark").write_bytes(b"key \0BFM " + struct.pack("<bibi", 4, rows, 4, 2**31 - 1) + bytes(100))
    with pytest.raises(InputError):
        read(f"ark:{tmp_path}/a.ark")


def test_a_file_of_the_wrong_kind_is_named_for_what_it_is(tmp_path):
    write_entries(f"ark,scp:{tmp_path}/a.ark,{tmp_path}/a.scp", [("key", MATRIX)])
    kaldiio.save_mat(str(tmp_path / "a.mat"), MATRIX)
    (tmp_path / "bare.scp").write_text(f"key {tmp_path}/a.ark\n")
    for kind, name, message in [
        ("ark", "a.mat", "single matrix"),
        ("ark", "a.scp", "seems to be an scp"),
        ("scp", "a.ark", "seems to be an archive"),
        ("scp", "bare.scp", "needs an offset"),
    ]:
        with pytest.raises(InputError, match=message):
            read(f"{kind}:{tmp_path}/{name}")


def test_text_that_starts_like_an_integer_is_read_as_floats(tmp_path):
    (tmp_path / "a.ark").write_text("a [ 0 0.5 ]\nb  [ 1e-05 1 ]\nc [\n 1 2\n 3 4 ]\n")
    found = read(f"ark:{tmp_path}/a.ark")
    assert (
        found["a"].tolist() == [0, 0.5]
        and found["b"][0] == np.float32(1e-5)
        and found["c"].tolist() == [[1, 2], [3, 4]]
    )


def test_ranges_include_both_ends(tmp_path):
    write_entries(f"ark:{tmp_path}/a.ark", [("k", MATRIX)])
    (tmp_path / "a.scp").write_text(
        f"a {tmp_path}/a.ark:2[0:9,1:3]\nb {tmp_path}/a.ark:2[:,4:4]\nc {tmp_path}/a.ark:2[3:40]\n"
    )
    found = open_table(f"scp:{tmp_path}/a.scp")
    np.testing.assert_array_equal(found["a"], MATRIX[:10, 1:4])
    np.testing.assert_array_equal(found["b"], MATRIX[:, 4:])
    with pytest.raises(InputError, match="range"):
        found["c"]


def test_only_the_p_flag_skips_an_unreadable_entry(tmp_path):
    write_entries(f"ark:{tmp_path}/a.ark", [("k", MATRIX)])
    (tmp_path / "a.scp").write_text(f"bad {tmp_path}/none.ark:2\ngood {tmp_path}/a.ark:2\n")
    assert list(read(f"scp,p:{tmp_path}/a.scp")) == ["good"]
    with pytest.raises(InputError, match="bad"):
        read(f"scp:{tmp_path}/a.scp")


def test_a_pipe_that_fails_is_an_error_in_either_direction(tmp_path):
    write_entries(f"ark:{tmp_path}/a.ark", [("k", MATRIX)])
    with pytest.raises(InputError, match="status 3: oops"):
        read(f"ark:cat {tmp_path}/a.ark; echo oops >&2; exit 3 |")
    with pytest.raises(InputError, match="status 4"):
        write_entries("ark:| cat >/dev/null; exit 4", [("k", MATRIX)])


def test_a_failed_write_leaves_the_old_files_alone(tmp_path):
    (tmp_path / "a.ark").write_text("old")
    with (
        pytest.raises(InputError, match="single words"),
        write_table(f"ark,scp:{tmp_path}/a.ark,{tmp_path}/a.scp") as write,
    ):
        write("good", MATRIX)
        write("two words", MATRIX)
    assert [path.name for path in tmp_path.iterdir()] == ["a.ark"] and (tmp_path / "a.ark").read_text() == "old"


@pytest.mark.parametrize("specifier", ["a.ark", "scp,ark:a,b", "ark,scp:a", "ark,x:a", "scp:a"])
def test_bad_write_specifiers(specifier):
    with pytest.raises(InputError, match="not a write specifier"), write_table(specifier):
        pass


def test_models_are_read_back(tmp_path):
    rng = np.random.default_rng(0)
    gmm = DiagonalGmm(np.array([0.25, 0.75]), rng.normal(size=(2, 3)), rng.uniform(0.5, 2, (2, 3)))
    extractor = IvectorExtractor(rng.normal(size=(6, 2)).astype(np.float32), 2)
    write_gmm(tmp_path / "final.dubm", gmm)
    write_extractor(tmp_path / "final.ie", extractor, gmm)
    np.testing.assert_allclose(read_gmm(tmp_path / "final.dubm").means, gmm.means, rtol=1e-6)
    np.testing.assert_allclose(read_extractor(tmp_path / "final.ie", gmm).loadings, extractor.loadings, rtol=1e-6)
    with pytest.raises(InputError, match="not trained under this UBM"):
        read_extractor(tmp_path / "final.ie", DiagonalGmm(gmm.weights, gmm.means + 1, gmm.variances))


def test_pipes_ranges_and_missing_keys_are_as_in_kaldi(tmp_path):
    from helpers import shell

    (tmp_path / "a.txt").write_text("a [\n1 2\n3 4 ]\nb [\n5 6 ]\n")
    (tmp_path / "vad.txt").write_text("b [ 1 ]\n")
    shell("cat a.txt | copy-feats.py 'ark:cat |' ark,scp:a.ark,a.scp", tmp_path)
    for last, fits in ((4, True), (5, False)):
        shell(f"sed -n '1s/$/[1:{last}]/p' a.scp | copy-feats.py scp:- ark,t:-", tmp_path, ok=fits)
    assert shell("select-voiced-frames.py scp:a.scp ark,p:vad.txt ark,t:-", tmp_path).stdout.split()[0] == "b"
    assert (
        "no voice activity" in shell("select-voiced-frames.py scp:a.scp ark:vad.txt ark,t:-", tmp_path, ok=False).stderr
    )
