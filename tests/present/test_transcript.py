import json
import random

import pysubs2
import pytest

from keyclips.media import subtitles
from keyclips.present import transcript
from keyclips.results import Cue
from tests.support import programs, sounds

WORDS = ["we", "then", "open", "the", "widget", "and", "press", "save", "so", "that", "it", "runs"]


def talk(seconds, seed=0, speakers=(None,), language="en"):
    chance = random.Random(seed)
    return [
        Cue(at, at + 2.8, " ".join(chance.choices(WORDS, k=9)) + ".", language, True, who)
        for at in range(0, seconds, 3)
        for who in chance.choices(speakers)
    ]


def slides(seconds):
    box = (0.1, 0.1, 0.9, 0.15)
    return [Cue(t, t + 2, f"final total{t} = compute({t});", box=box) for t in range(0, seconds, 2)]


def pages(cues, seconds, **options):
    found, start = [], 0
    while start is not None:
        inside = {kind: [cue for cue in own if cue.end > start] for kind, own in cues.items()}
        found.append(transcript.page(inside, (start, seconds), None, 24_000, **options))
        start = found[-1].next_start
    return found


@pytest.mark.parametrize("seconds", [360, 1700, 5000])
def test_by_default_every_word_comes_once_at_under_one_and_a_half_times_its_size(seconds):
    said = talk(seconds, seed=seconds)
    found = pages({"speech": said, "screen": slides(seconds)}, seconds, every_line=False)
    segments = [segment for page in found for segment in page.segments]
    words = " ".join(cue.text for cue in said)
    assert " ".join(s.text for s in segments if s.source == "speech") == words
    assert sum(len(s.model_dump_json()) for s in segments) + 500 * len(found) <= 1.5 * len(words)
    assert "screen text is abridged" in found[0].notes[0]


def test_named_sources_a_short_range_and_a_silent_video_give_every_line():
    cues = {"speech": talk(600), "screen": slides(600)}
    named = pages(cues, 600, every_line=True)
    assert len({(s.source, s.start_seconds) for page in named for s in page.segments}) == 500
    (short,) = pages({"speech": talk(30), "screen": slides(30)}, 30, every_line=False)
    assert len(short.segments) == 25 and not short.notes
    silent = pages({"speech": talk(6), "screen": slides(600)}, 600, every_line=False)
    assert sum(len(page.segments) for page in silent) == 302


def test_paragraphs_keep_who_said_what():
    said = talk(600, speakers=("Ann", "Bo"))
    (page,) = pages({"subtitles": said}, 600, every_line=False)
    turns = [
        line.split(": ") if s.speaker is None else (s.speaker, line)
        for s in page.segments
        for line in s.text.split("\n")
    ]
    for name in ("Ann", "Bo"):
        own = " ".join(text for who, text in turns if who == name)
        assert own == " ".join(cue.text for cue in said if cue.speaker == name)


def test_speech_is_not_repeated_beside_subtitles_that_have_it_or_translate_it():
    said = talk(600)
    translated = [
        cue._replace(text="Luego abrimos aquello y guardamos.", language="es") for cue in said
    ]
    for written in (said, translated):
        (page,) = pages({"subtitles": written, "speech": said}, 600, every_line=False)
        assert {segment.source for segment in page.segments} == {"subtitles"}
        assert any("translation" in note for note in page.notes) == (written is translated)


def test_of_several_languages_one_is_shown_and_the_others_can_be_chosen(library, tmp_path):
    path = sounds.recording(tmp_path / "talk.wav")
    for tag, text in [
        ("eng", "Good morning"),
        ("eng.sdh", "Good morning!"),
        ("ger", "Guten Morgen"),
    ]:
        sounds.srt(tmp_path / f"talk.{tag}.srt", (1, 3, text))
    sounds.srt(tmp_path / "talk (1).srt", (1, 3, "Unused"))
    result = library.get_transcript(path)
    assert len(sounds.said(result)) == 1 and "Good morning" in sounds.said(result)[0]
    assert "ger" in " ".join(result.notes) and "talk (1).srt is not used" in " ".join(result.notes)
    assert sounds.said(library.get_transcript(path, language="de")) == ["Guten Morgen"]


def test_a_text_file_is_reported_only_if_it_claims_to_be_a_transcript(library, tmp_path):
    path = sounds.recording(tmp_path / "talk.wav", "Good morning")
    for name in ("talk.txt", "talk.info.json", "talk_transcript.txt"):
        (tmp_path / name).write_text("No times here.")
    problem, *_ = library.get_transcript(path).notes
    assert problem.startswith("talk_transcript.txt cannot be read") and "talk.txt" not in problem


def test_the_command_writes_files_that_read_back_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KEYCLIPS_SPEECH_MODEL", "off")
    path = sounds.recording(tmp_path / "talk.wav")
    said = [(0.5, 2, "Café: if a < b & c", "Ann"), (2.25, 4, "Yes.", "Bo")]
    segments = [dict(zip(("start", "end", "text", "speaker"), s, strict=True)) for s in said]
    path.with_suffix(".json").write_text(json.dumps({"segments": segments}))

    def printed(*options):
        return programs.cli("transcript", path, *options).stdout

    for form in ("srt", "vtt"):
        (out := tmp_path / f"out.{form}").write_text(printed("--format", form), encoding="utf-8")
        assert pysubs2.load(out).format == form
        assert [(*cue[:3], cue.speaker) for cue in subtitles.read_file(out, None)] == said
    assert printed("--format", "txt") == "Ann: Café: if a < b & c\nBo: Yes.\n"
