"""Changing a voice's pitch and keeping its duration: with the formants moving along, or staying where they are."""

import numpy as np

from isogloss.arrays import Array
from isogloss.features.pitch import track_pitch
from isogloss.features.recording import recipe_framing
from isogloss.io.audio import resample


def shifted(samples: Array, rate: int, semitones: float) -> Array:
    """As SoundTouch does it: FFmpeg's WSOLA filter changes the tempo, and resampling restores it. Formants move too."""
    import av.filter

    factor = 2 ** (semitones / 12)
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(format="flt", sample_rate=rate, layout="mono"),
        graph.add("atempo", f"{1 / factor:.6f}"),
        graph.add("abuffersink"),
    ).configure()
    # Silence after the end flushes the filter's last window.
    frame = av.AudioFrame.from_ndarray(
        np.pad(samples, (0, rate // 4)).astype(np.float32)[None], format="flt", layout="mono"
    )
    frame.sample_rate, frame.pts = rate, 0
    graph.push(frame)
    graph.push(None)
    parts = []
    try:
        while isinstance(pulled := graph.pull(), av.AudioFrame):
            parts.append(pulled.to_ndarray()[0])
    except av.EOFError:
        pass
    return resample(np.concatenate(parts), rate * factor, rate)[: len(samples)]


def repitched(samples: Array, rate: int, semitones: float) -> Array:
    """Pitch-synchronous overlap-add: each period is kept as it is, and laid down at another spacing."""
    framing = recipe_framing(rate)
    pitch = track_pitch(samples, framing)[:, 1]
    margin = rate // 20
    padded = np.pad(samples, margin)

    def period_at(place: float) -> float:
        frame = round((place - margin - framing.length / 2) / framing.shift)
        return rate / pitch[frame] if 0 <= frame < len(pitch) and pitch[frame] else 0

    # One mark a period, each drawn to the strongest peak near where it is due; elsewhere, one every 5 ms.
    peaks = np.convolve(padded * np.sign(np.mean(padded**3.0) or 1), np.hanning(rate // 1000 + 1), "same")
    marks: list[int] = []
    place, was_voiced = margin, False
    while place < margin + len(samples):
        if period := period_at(place):
            reach = int(period * (0.15 if was_voiced else 0.5)) + 1
            place = max(
                place - reach + int(peaks[place - reach : place + reach + 1].argmax()), marks[-1] + 1 if marks else 0
            )
        marks.append(place)
        place, was_voiced = place + round(period or rate / 200), bool(period)
    result, gaps = np.zeros_like(padded), np.diff(marks, append=place)
    target = float(margin)
    while target < margin + len(samples):
        nearest = min(int(np.searchsorted(marks, target - 0.5)), len(marks) - 1)
        mark, gap = marks[nearest], max(2, min(int(gaps[nearest]), margin // 2))
        result[round(target) - gap : round(target) + gap + 1] += padded[mark - gap : mark + gap + 1] * np.hanning(
            2 * gap + 1
        )
        target += gap / 2 ** (semitones / 12) if period_at(mark) else gap
    return result[margin:-margin]
