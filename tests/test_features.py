import numpy as np
import pytest
import scipy.fft
import scipy.stats
from helpers import Utterances, speech
from hypothesis import given
from hypothesis import strategies as st

from isogloss.features.context import shifted_deltas, trajectories
from isogloss.features.mfcc import dct_matrix, floored_log, mel_bank
from isogloss.features.normalise import normalised, warped
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.features.spectrum import Framing
from isogloss.features.vad import log_likelihood_ratios
from isogloss.features.vtln import scored_frames
from isogloss.links.base import Training
from isogloss.links.chain import Tree
from isogloss.stages.excerpts import EXCERPTS


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def recording(number=1, rate=16000):
    return Recording(speech(number, rate).astype(np.float32), 16000)


def test_mfcc_against_the_formula_frame_by_frame():
    samples = speech()[:16000].astype(float)
    mels = 1127 * np.log(1 + np.arange(257) * 16000 / 512 / 700)
    edges = np.linspace(1127 * np.log(1 + 20 / 700), mels[-1], 25)
    bank = np.array([np.interp(mels, edges[n : n + 3], [0, 1, 0]) for n in range(23)])
    wanted = []
    for start in range(0, len(samples) - 399, 160):
        frame = samples[start : start + 400] - samples[start : start + 400].mean()
        shaped = (frame - 0.97 * np.append(frame[0], frame[:-1])) * np.hanning(400) ** 0.85
        cepstra = scipy.fft.dct(np.log(bank @ abs(np.fft.rfft(shaped, 512)) ** 2), norm="ortho")[:13]
        wanted.append([np.log(frame @ frame), *(cepstra * (1 + 11 * np.sin(np.pi * np.arange(13) / 22)))[1:]])
    framing, samples = Framing(16000), samples.astype(np.float32)
    found = floored_log(framing.spectra(samples, mel_bank(framing, 23, 20, 0))) @ dct_matrix(23, 13, 22.0)
    found[:, 0] = floored_log(framing.energies(samples))
    np.testing.assert_allclose(found, wanted, atol=2e-3)


@given(st.integers(1, 40))
def test_shifted_deltas_against_the_formula(count):
    cepstra = noise(count, 7)

    def at(frame):
        return cepstra[min(max(frame, 0), count - 1)]

    wanted = [np.concatenate([at(t + 3 * i + 1) - at(t + 3 * i - 1) for i in range(7)]) for t in range(count)]
    np.testing.assert_allclose(2 * shifted_deltas(cepstra), wanted, atol=1e-6)


@given(st.integers(1, 60), st.integers(3, 31))
def test_warping_against_ranks_with_ties(count, window):
    features = noise(count, 2).round(1)
    for frame, found in enumerate(warped(features, window)):
        start = max(0, frame - window // 2)
        near = features[start : frame + window // 2 + 1]
        ranks = scipy.stats.rankdata(near, axis=0)[frame - start]
        np.testing.assert_allclose(found, scipy.stats.norm.ppf((ranks - 0.5) / len(near)), atol=1e-6)


def test_trajectories_are_a_dct_along_time():
    features = noise(40, 3)
    wanted = scipy.fft.dct(features[14:27], axis=0, norm="ortho")[:5]
    np.testing.assert_allclose(trajectories(features, 13, 5)[20], wanted.ravel(), atol=1e-5)


def test_normalising_far_from_zero():
    found = normalised(features := noise(5000, 3) * 2 + 1e5, features, variance=True)
    np.testing.assert_allclose([found.mean(axis=0), found.std(axis=0)], [[0] * 3, [1] * 3], atol=5e-3)


def test_sohn_ratios_against_the_formula():
    power, floor = noise(30, 8) ** 2 * 10, np.full(8, 2, np.float32)
    estimate, wanted = 0, []
    for gamma in power / floor:
        xi = 0.98 * estimate + 0.02 * np.maximum(gamma - 1, 0) + 1e-4
        estimate = (xi / (1 + xi)) ** 2 * gamma
        wanted.append(np.mean(gamma * xi / (1 + xi) - np.log(1 + xi)))
    np.testing.assert_allclose(log_likelihood_ratios(power, floor), wanted, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("gain", [0.01, 1])
def test_speech_is_found_in_noise_at_any_level(gain):
    voice = np.pad(speech().astype(np.float32), 48000)
    found = Recording(gain * (voice + 0.2 * speech().std() * noise(len(voice))), 16000).speech
    assert not found[:190].any() and not found[-190:].any() and found[220:-220].mean() > 0.6


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(48000),
        1000 * noise(48000),
        50 * noise(48000).cumsum(),
        3000 * np.sin(np.arange(48000) * 0.1) + noise(48000),
        np.append(np.zeros(24000), 1000 * noise(24000)),
    ],
    ids=["silence", "white", "brown", "hum", "silence then noise"],
)
def test_steady_sounds_are_not_speech(samples):
    assert not Recording(samples.astype(np.float32), 16000).has_speech


@pytest.mark.parametrize(
    ("chain", "dim"),
    [("sdc", 62), ("mfcc/cmn/deltas", 39), ("mfcc/warp/shifted_deltas", 62), ("fbank/cepstra/cmvn/dct", 65)],
)
def test_five_frames_give_finite_features(chain, dim):
    value = Recording(speech()[16000 : 16000 + 480 + 4 * 240].astype(np.float32), 16000, all_speech=True)
    for node in Tree([chain], 16000).ends[0].lineage:
        value = node.link.apply(value)
    assert value.values.shape == (5, dim) and np.isfinite(value.values).all()


def test_vtln_follows_a_known_stretch_of_the_spectrum():
    front_end, vtln = (node.link for node in Tree(["fbank/vtln"], 16000).ends[0].lineage)
    vtln.fit(Training(Utterances(front_end.apply(recording(number)) for number in range(1, 25))))
    for number in (30, 36):
        # Sampled 6% slower or faster, and played at 16 kHz, every formant moves by 6%.
        higher, lower = (
            vtln._warps.factors[
                vtln._warps.likeliest(vtln._gmm, scored_frames(front_end.apply(recording(number, rate)).speech_values))
            ]
            for rate in (15094, 16960)
        )
        assert higher / lower == pytest.approx(16960 / 15094, abs=0.05)


def test_excerpts_are_cut_as_they_say():
    whole = Recording(np.concatenate([speech(number) for number in range(1, 7)]).astype(np.float32), 16000)
    assert [len(EXCERPTS[name](whole)) for name in ("30s", "10s", "3s")] == [1, 3, 10]
    assert EXCERPTS["10s"](whole)["-01"].speech.sum() * SHIFT_SECONDS == pytest.approx(10, abs=0.7)
    first, last, pauses = (EXCERPTS[name](whole)[""] for name in ("first-part", "last-part", "pauses"))
    assert np.shares_memory(first.samples, whole.samples[:1]) and not np.shares_memory(first.samples, last.samples)
    assert first.frames == last.frames == int(0.45 * whole.frames)
    assert pauses.samples.std() < 0.05 * whole.samples.std()
