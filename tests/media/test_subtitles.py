import pytest

from keyclips import KeyclipsError
from keyclips.media import sidecars, subtitles
from tests.support import programs, videos
from tests.support.variants import ffmpeg

SRT = "1\n00:00:01,000 --> 00:00:02,500\n<i>Café</i> &amp;\n{\\an8}crème\n\n2\n00:00:04,000 --> 00:00:05,000\n42\n"
VTT = """WEBVTT - a title

NOTE this is not speech

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.500 align:start position:0%
<v Ann><c.loud>Café</c> &amp;
crème</v>

NOTE nor is this

second-cue
00:04.000 --> 00:05.000
42
"""
ASS = """[Script Info]
ScriptType: v4.00+

[V4+ Styles]

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,not speech
Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\\b1}Café{\\b0} &\\Ncrème
Dialogue: 0,0:00:04.00,0:00:05.00,Default,,0,0,0,,42
"""
CLEAN = [(1, 2.5, "Café & crème"), (4, 5, "42")]


def read(path):
    return [cue[:3] for cue in subtitles.read_file(path, None)]


@pytest.mark.parametrize("text", [SRT, VTT, ASS], ids=["srt", "vtt", "ass"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_they_are_really_saved_give_clean_text(text, encoding, newline, tmp_path):
    (tmp_path / "a.srt").write_bytes(text.replace("\n", newline).encode(encoding))
    assert read(tmp_path / "a.srt") == CLEAN


def test_rolling_captions_say_each_word_once(tmp_path):
    (tmp_path / "a.vtt").write_text(
        "WEBVTT\nKind: captions\n\n"
        "00:00:00.000 --> 00:00:02.000 align:start\n \nthe<00:00:00.500><c> pump</c>\n\n"
        "00:00:02.000 --> 00:00:02.010\nthe pump\n \n\n"
        "00:00:02.010 --> 00:00:04.000\nthe pump\nis<00:00:02.500><c> off</c>\n\n"
        "00:00:04.000 --> 00:00:05.000\nis off\nso\n\n"
        "00:00:05.000 --> 00:00:06.000\nis off\nso we wait\n\n"
        "00:00:09.000 --> 00:00:10.000\nso we wait\n"
    )
    assert read(tmp_path / "a.vtt") == [
        (0, 2.01, "the pump"),
        (2.01, 4, "is off"),
        (4, 6, "so we wait"),
        (9, 10, "so we wait"),
    ]


@pytest.mark.parametrize(
    ("data", "cause"), [(SRT.encode("cp1252"), "not UTF-8"), (b"just notes", "SRT"), (b"", "SRT")]
)
def test_an_unreadable_file_is_named_with_its_cause(data, cause, tmp_path):
    (tmp_path / "talk.srt").write_bytes(data)
    with pytest.raises(KeyclipsError, match=f"talk.srt cannot be read.*{cause}"):
        read(tmp_path / "talk.srt")


def test_a_video_gets_its_own_subtitle_files_only(tmp_path):
    names = "Talk.mp4 talk.part2.mp4 TALK.SRT talk.en.vtt talk.mp4.ass talk.part2.srt talk2.srt talk.3.srt"
    for name in names.split():
        (tmp_path / name).touch()
    found = {path.name: language for path, language in sidecars.find(tmp_path / "Talk.mp4")}
    assert found == {"TALK.SRT": None, "talk.en.vtt": "en", "talk.mp4.ass": None}


@programs.posix_only
def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos" / "talk.srt").symlink_to(videos.srt(tmp_path / "secret.srt", (0, 1, "x")))
    assert sidecars.find(tmp_path / "videos" / "talk.mp4") == []


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "mov_text"), ("a.mkv", "ass"), ("b.mkv", "srt -output_ts_offset 7")],
)
def test_embedded_streams_are_on_the_players_clock(name, codec, timecoded, tmp_path):
    programs.need("ffmpeg")
    cues = videos.srt(tmp_path / "in.srt", (1, 2.5, "<i>Café</i>, then\ncrème"))
    ffmpeg("-i", timecoded, "-i", cues, f"-c:v copy -c:s {codec}", tmp_path / name)
    (cue,) = subtitles.read_embedded(tmp_path / name, lambda: None)
    assert cue[:3] == (pytest.approx(1, abs=0.01), pytest.approx(2.5, abs=0.01), "Café, then crème")
