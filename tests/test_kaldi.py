"""Our executables and model files against Kaldi's own binaries."""

import numpy as np
import pytest
from helpers import ROOT, kaldi_present, need, shell, speech, write_audio

from isogloss.gmm.model_files import KaldiExtractor, read_gmm
from isogloss.gmm.posteriors import Posteriors
from isogloss.io.matrices import read_matrix
from isogloss.io.tables import read_table


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    need(kaldi_present(), "Kaldi is not on the PATH: micromamba create -p DIR -c conda-forge 'kaldi=5.5.1172=cpu*'")
    folder = tmp_path_factory.mktemp("kaldi")
    (folder / "wav.scp").write_text(
        "".join(f"u{n:02d} {write_audio(folder / f'{n}.wav', speech(n)[:48000])}\n" for n in range(1, 25))
    )
    (folder / "utt2lang").write_text("".join(f"u{n:02d} class{n % 5}\n" for n in range(1, 25)))
    shell(
        f"""mkdir data
        compute-mfcc-feats --dither=0 scp:wav.scp ark:- | copy-feats --compress=true ark:- ark,scp:m.ark,data/feats.scp
        compute-vad scp:data/feats.scp ark,scp:v.ark,data/vad.scp
        select-voiced-frames scp:data/feats.scp scp:data/vad.scp ark:x.ark
        {ROOT}/steps/train_diag_ubm.sh data 8 ubm
        {ROOT}/steps/train_ivector_extractor.sh --ivector-dim 5 ubm/final.dubm data extractor
        {ROOT}/steps/extract_ivectors.sh extractor data ivectors""",
        folder,
    )
    return folder


def assert_close(work, ours, theirs, tolerance):
    ours, theirs = (dict(read_table(f"ark:{work / name}")) for name in (ours, theirs))
    assert list(ours) == list(theirs) and len(ours) == 24
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=tolerance, rtol=0, strict=True)


@pytest.mark.parametrize(
    ("program", "words", "tolerance"),
    [
        ("compute-mfcc-feats", "--dither=0 scp:wav.scp", 0.01),
        (
            "compute-mfcc-feats",
            "--dither=0 --snip-edges=false --use_energy=F --window-type=hamming --frame-length=30 --high-freq=-400 "
            "--subtract-mean scp:wav.scp",
            0.01,
        ),
        (
            "compute-mfcc-feats",
            "--dither=0 --round-to-power-of-two=false --remove-dc-offset=false --cepstral-lifter=0 "
            "--energy-floor=1e7 scp:wav.scp",
            0.01,
        ),
        ("compute-mfcc-feats", "--dither=0 'ark:wav-copy scp:wav.scp ark:- |'", 0.01),
        ("compute-plp-feats", "--dither=0 scp:wav.scp", 0.002),
        (
            "compute-plp-feats",
            "--dither=0 --use-energy=false --lpc-order=14 --num-ceps=9 --high-freq=-400 scp:wav.scp",
            0.002,
        ),
        ("add-deltas", "scp:data/feats.scp", 1e-4),
        ("add-deltas", "--delta-order=3 --delta-window=3 scp:data/feats.scp", 1e-4),
        ("add-deltas-sdc", "scp:data/feats.scp", 1e-4),
        ("add-deltas-sdc", "--delta-window=2 --num-blocks=3 --block-shift=2 scp:data/feats.scp", 1e-4),
        ("apply-cmvn-sliding", "--cmn-window=150 scp:data/feats.scp", 1e-4),
        ("apply-cmvn-sliding", "--center=true --cmn-window=101 --norm-vars=true scp:data/feats.scp", 1e-4),
        ("compute-vad", "--vad-energy-threshold=7 --vad-frames-context=2 scp:data/feats.scp", 0),
        ("select-voiced-frames", "scp:data/feats.scp scp:data/vad.scp", 1e-4),
        ("copy-feats", "'ark:copy-feats ark:x.ark ark,t:- |'", 0),
        ("ivector-normalize-length", "scp:ivectors/ivector.scp", 1e-6),
    ],
)
def test_an_executable_equals_its_counterpart(work, program, words, tolerance):
    shell(f"{program}.py {words} ark:ours.ark; {program} {words} ark:theirs.ark", work)
    assert_close(work, "ours.ark", "theirs.ark", tolerance)


def test_kaldi_reads_our_text_through_a_pipe(work):
    shell("copy-feats.py ark:x.ark ark,t:- | copy-feats ark:- ark:ours.ark", work)
    assert_close(work, "ours.ark", "x.ark", 0)


@pytest.mark.parametrize("model", ["ubm/final.dubm", "kaldi.dubm", "text.dubm"])
def test_ubms_give_the_same_likelihoods_both_ways(work, model):
    shell(
        f"""gmm-global-init-from-feats --num-gauss=8 --num-iters=4 ark:x.ark kaldi.dubm
        gmm-global-copy --binary=false kaldi.dubm text.dubm
        gmm-global-get-frame-likes {model} ark:x.ark ark:likes.ark""",
        work,
    )
    for (_, frames), (_, theirs) in zip(
        read_table(f"ark:{work}/x.ark"), read_table(f"ark:{work}/likes.ark"), strict=True
    ):
        # Kaldi sums float32 terms of some 700 here, so its own rounding is most of the difference.
        np.testing.assert_allclose(read_gmm(work / model).log_likelihoods(frames), theirs, atol=4e-4)


def test_kaldi_extracts_our_ivectors_with_our_extractor(work):
    (work / "drop.mat").write_text("[\n" + "\n".join(" ".join(map(str, row)) for row in np.eye(6)[1:]) + " ]\n")
    shell(
        """gmm-global-get-post --n=8 --min-post=0 extractor/final.dubm ark:x.ark ark:post.ark
        ivector-extract extractor/final.ie ark:x.ark ark,s,cs:post.ark ark:- |
            ivector-transform drop.mat ark:- ark:theirs.ark""",
        work,
    )
    assert_close(work, "ivectors/ivector.ark", "theirs.ark", 3e-5)


def test_lda_is_estimated_and_applied_alike(work):
    words = "--dim=3 --total-covariance-factor=0.1 scp:ivectors/ivector.scp ark:utt2lang"
    shell(
        f"""ivector-compute-lda.py {words} ours.mat; ivector-compute-lda {words} theirs.mat
        ivector-transform ours.mat scp:ivectors/ivector.scp ark:theirs.ark
        ivector-transform.py ours.mat scp:ivectors/ivector.scp ark:ours.ark""",
        work,
    )
    np.testing.assert_allclose(abs(read_matrix(work / "ours.mat")), abs(read_matrix(work / "theirs.mat")), atol=1e-4)
    assert_close(work, "ours.ark", "theirs.ark", 2e-6)


def test_compressed_features_cross_both_ways(work):
    shell(
        """copy-feats.py --compress=true ark:x.ark ark:small.ark
        copy-feats ark:small.ark ark:theirs.ark
        copy-feats.py ark:small.ark ark:ours.ark""",
        work,
    )
    assert (work / "small.ark").stat().st_size < 0.3 * (work / "x.ark").stat().st_size
    assert_close(work, "ours.ark", "theirs.ark", 1e-4)
    assert_close(work, "x.ark", "theirs.ark", 1.0)


@pytest.mark.parametrize("options", ["", "--n=3 --min-post=0.1", "--min-post=0.025"])
@pytest.mark.parametrize("flags", ["ark", "ark,t"])
def test_posteriors_cross_both_ways(work, options, flags):
    shell(
        f"""gmm-global-get-post {options} ubm/final.dubm ark:x.ark {flags}:theirs.post
        gmm-global-get-post.py {options} ubm/final.dubm ark:x.ark {flags}:- | copy-post ark:- ark:ours.post
        ivector-extract.py extractor/final.ie ark:x.ark ark:theirs.post ark:ours.ark
        ivector-extract extractor/final.ie ark:x.ark ark:ours.post ark:theirs.ark""",
        work,
    )
    assert_close(work, "ours.ark", "theirs.ark", 1e-4)
    ours, theirs = (dict(read_table(f"ark:{work / name}.post", Posteriors.read)) for name in ("ours", "theirs"))
    for key in theirs:
        dense = np.zeros((2, theirs[key].size, 8))
        for matrix, each in zip(dense, (ours[key], theirs[key]), strict=True):
            matrix[np.repeat(np.arange(each.size), each.counts), each.gaussians] = each.weights
        np.testing.assert_allclose(*dense, atol=1e-4)


@pytest.mark.parametrize("binary", ["true", "false"])
def test_an_extractor_that_kaldi_trained_with_full_covariances(work, binary):
    shell(
        f"""gmm-global-to-fgmm ubm/final.dubm final.ubm
        gmm-global-get-post ubm/final.dubm ark:x.ark ark:post.ark
        ivector-extractor-init --ivector-dim=5 --use-weights=false final.ubm k.ie
        for i in 1 2; do
          ivector-extractor-acc-stats k.ie ark:x.ark ark,s,cs:post.ark k.acc
          ivector-extractor-est --binary={binary} k.ie k.acc k.ie
        done
        ivector-extract k.ie ark:x.ark ark,s,cs:post.ark ark:theirs.ark
        ivector-extract.py k.ie ark:x.ark 'ark,s,cs:copy-post ark:post.ark ark:- |' ark:ours.ark
        ivector-extract-from-feats.py ubm/final.dubm k.ie ark:x.ark ark:direct.ark
        ivector-extractor-init --ivector-dim=5 final.ubm weighted.ie""",
        work,
    )
    assert np.count_nonzero(KaldiExtractor.read(work / "k.ie").precisions) > 8 * 13
    assert_close(work, "ours.ark", "theirs.ark", 2e-4)
    assert_close(work, "direct.ark", "theirs.ark", 2e-4)
    assert (
        "--use-weights=false"
        in shell("ivector-extract.py weighted.ie ark:x.ark ark:post.ark ark:no.ark", work, ok=False).stderr
    )


def test_word_error_rates_equal_kaldis(work):
    rng = np.random.default_rng(0)
    for name, count in (("said", 60), ("heard", 57)):
        (work / name).write_text(
            "".join(f"u{n:02d} {' '.join(rng.choice(list('abcd'), rng.integers(9)))}\n" for n in range(count))
        )
    for mode in ("present", "all"):
        ours, theirs = (
            shell(f"compute-wer{end} --text --mode={mode} ark:said ark:heard", work).stdout for end in (".py", "")
        )
        assert ours == theirs and ours.startswith("%WER")
    assert "lacks u57" in shell("compute-wer.py --text ark:said ark:heard", work, ok=False).stderr
