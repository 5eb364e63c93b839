#!/usr/bin/env bash
# Trains the speech detector that isogloss ships, on Debian 12. It needs the extra [gpu] for PyTorch, and the packages
# espeak-ng, fluidsynth and fluid-soundfont-gm.
#
# Usage: run.sh --speech FOLDER [options]
set -euo pipefail
recipe=$(dirname "$0")

# Options
speech=  # a folder of short clips of clean speech, from many speakers and languages
exp=  # where to work; by default, exp/ in the recipe
stage=0  # start at this stage
stop_stage=2  # stop after this stage
sound_font=/usr/share/sounds/sf2/FluidR3_GM.sf2  # General MIDI instruments
# End of options

# shellcheck source=utils/options.sh
. "$recipe/../../utils/options.sh"
parse_options "$0" "$@"
require_numbers stage stop_stage
exp=${exp:-$recipe/exp}
# shellcheck source=utils/env.sh
. "$recipe/../../utils/env.sh"

if [ "$stage" -le 0 ]; then
  echo "Stage 0: fetch and unpack Debian's music and effects, without installing them"
  mkdir -p "$exp/sounds"
  for package in $(tail -n +2 "$recipe/sounds.tsv" | cut -f 3 | sort -u); do
    (cd "$exp/sounds" && apt-get download --quiet "$package" && dpkg-deb --extract "$package"_*.deb "$package" && rm "$package"_*.deb)
  done
fi

if [ "$stage" -le 1 ] && [ "$stop_stage" -ge 1 ]; then
  echo "Stage 1: examples"
  [ -d "$speech" ] || die "give a folder of speech with --speech (see --help)"
  "$recipe/make_examples.py" speech "$speech" "ark:$exp/speech.ark"
  "$recipe/make_examples.py" music "$exp/sounds" "ark:$exp/music.ark"
  "$recipe/make_examples.py" effects "$exp/sounds" "ark:$exp/effects.ark"
  "$recipe/make_examples.py" synthesised "$sound_font" "ark:$exp/synthesised.ark"
fi

if [ "$stop_stage" -ge 2 ]; then
  echo "Stage 2: the network"
  "$recipe/train.py" "$exp" "$exp/layers.npz"
fi
