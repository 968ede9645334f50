"""Which voices are found, and what real Whisper makes of them."""

import subprocess

import numpy as np
import pytest

import keyclips
from keyclips.media import sound
from keyclips.media.cues import CueIndex
from keyclips.media.probe import probe
from keyclips.results import Cue
from keyclips.tracks.speech import hints, subtitled
from keyclips.tracks.speech.voices import find_voices
from tests.support import programs, videos
from tests.support.variants import ffmpeg

ENGLISH = (
    "Good morning everyone. The delivery truck arrives on Thursday, so please clear the warehouse."
)
SPANISH = (
    "Buenas tardes a todos. La reunión será mañana por la mañana en la biblioteca de la ciudad."
)
NOISE = "-f lavfi -i anoisesrc=c=brown:a=0.2:d=7:seed=1:r=22050"


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    programs.need("espeak-ng", "ffmpeg")
    folder = tmp_path_factory.mktemp("voices")
    for voice, text in (("en-us", ENGLISH), ("es", SPANISH)):
        subprocess.run(
            ["espeak-ng", "-v", voice, "-s", "145", "-w", folder / voice, text], check=True
        )
    return folder / "en-us", folder / "es"


def found_in(path):
    info = probe(path)
    return find_voices(
        (sound.read_channels(path, info, track, (0, 7), 16000, lambda: None), track.dubbed)
        for track in sound.audio_tracks(path, info)
    )


@pytest.mark.parametrize(
    ("options", "dubbed"),
    [
        ("-map 0 -af pan=stereo|c0=c0|c1=-1*c0", [False]),
        ("-map 0 -af pan=16c|c13=c0", [False]),
        ("-map 0 -af volume=-45dB", [False]),
        ("-map 2 -map 0", [False]),
        ("-map 0 -map 0", [False]),
        ("-filter_complex [0][2]amix[mix] -map [mix] -map 0", [False]),
        ("-filter_complex [0][1]amerge", [False, False]),
        ("-map 0 -map 1 -metadata:s:a:0 language=eng -metadata:s:a:1 language=spa", [False, True]),
    ],
    ids=["opposite", "channel 14", "quiet", "track 2", "copy", "mix", "left and right", "dub"],
)
def test_each_voice_is_found_once_wherever_it_is(options, dubbed, voices, tmp_path):
    ffmpeg("-i", voices[0], "-i", voices[1], NOISE, options, "-c:a pcm_s16le", tmp_path / "a.mka")
    found = found_in(tmp_path / "a.mka")
    assert [voice.dubbed for voice in found] == dubbed
    assert all(sum(end - start for start, end in voice.own) > 4 for voice in found)


@pytest.mark.parametrize(
    ("second", "tag", "is_mixed"), [(1, "eng", True), (1, "spa", False), (0, "eng", False)]
)
def test_the_mix_has_a_microphone_but_no_dub_and_no_copy(second, tag, is_mixed, voices, tmp_path):
    tags = f"-metadata:s:a:0 language=eng -metadata:s:a:1 language={tag}"
    path = tmp_path / "a.mka"
    ffmpeg("-i", voices[0], "-i", voices[1], f"-map 0 -map {second} {tags} -c:a flac", path)
    mix, alone = (
        np.hstack(list(sound.sound_blocks(p, probe(p), (1, 4), 22050, "mono", lambda: None)))
        for p in (path, voices[0])
    )
    assert (sound.likeness(mix[0], alone[0], 22050) < 0.8) == is_mixed


def test_only_subtitles_with_enough_of_the_right_words_stand_for_speech():
    heard = [Cue(0, 3, "The delivery track arrives on Thursday")]
    for text, covers, same in [
        ("The delivery truck arrives on Thursday,", True, True),
        ("El camión de reparto llega el jueves,", True, False),
        ("[speaking in a foreign language]", False, False),
        ("NO ENTRY", False, False),
    ]:
        written = CueIndex([Cue(0, 3, text)])
        assert subtitled.has_text_for(written, (0, 3)) == covers
        assert subtitled.are_in(written, heard) == same


def test_hints_are_names_as_they_are_spoken():
    assert hints.terms(["File", "return AppBar(title);", "appBar: x"])[0] == "app bar"


@pytest.fixture(scope="module")
def hearing(tmp_path_factory):
    """One library for the tests that need Whisper, which is converted only once."""
    with keyclips.Library(tmp_path_factory.mktemp("home"), device="cpu") as library:
        yield library


@pytest.mark.models
def test_speech_is_heard_on_time_across_a_window_and_silence_says_nothing(hearing, tmp_path):
    said = "Good morning everyone. The train to London leaves at seven in the morning."
    note = videos.spoken(tmp_path / "note.m4a", said, starting_at=117, seconds=140)
    ffmpeg("-f lavfi -i aevalsrc=sin(1382*t)*sin(9*t)/3+sin(2070*t)/5:d=15", tmp_path / "tune.mp3")
    states = [video.state for video in hearing.index_video(tmp_path, until="complete").videos]
    assert states == ["complete", "complete"]

    segments = hearing.get_transcript(note).segments
    heard = " ".join(segment.text for segment in segments).lower()
    assert heard.count("good morning") == 1 and "london" in heard
    assert segments[0].start_seconds == pytest.approx(117, abs=1) and segments[0].language == "en"
    assert hearing.get_transcript(tmp_path / "tune.mp3").segments == []
    assert hearing.search_videos("london").moments[0].source == "speech"
    assert any("London" in (c.text or "") for c in hearing.get_overview(note).chapters)
    with pytest.raises(keyclips.KeyclipsError, match="no picture"):
        hearing.select_key_clips(note, "a train")


@pytest.mark.models
def test_two_languages_on_a_second_track_under_subtitles_that_have_one(voices, hearing, tmp_path):
    path, joined = tmp_path / "talk.mka", "[0]apad=pad_dur=2[a];[a][1]concat=v=0:a=1[both]"
    ffmpeg(
        "-i",
        voices[0],
        "-i",
        voices[1],
        NOISE,
        f"-filter_complex {joined} -map 2 -map [both]",
        path,
    )
    videos.srt(path.with_suffix(".srt"), (0, 6.4, ENGLISH))
    first, *rest = hearing.get_transcript(path).segments
    assert first.source == "subtitles" and {(s.source, s.language) for s in rest} == {
        ("speech", "es")
    }

    asked = hearing.get_transcript(path, sources=["speech"]).segments
    by_language = {
        code: " ".join(s.text for s in asked if s.language == code) for code in ("en", "es")
    }
    assert "delivery truck" in by_language["en"] and "biblioteca" in by_language["es"]
    assert not any("truck" in s.text for s in hearing.get_transcript(path).segments[1:])
