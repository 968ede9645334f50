# ruff: noqa: RUF001
import pysubs2
import pytest

from keyclips import KeyclipsError
from keyclips.media import subtitles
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


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_rolling_captions_are_on_time_with_any_number_of_words_a_line(count, tmp_path):
    lines = [[f"w{line}{word}" for word in range(count)] for line in range(3)]
    text, before = "WEBVTT\nKind: captions\nLanguage: en\n\n", " "
    for at, (first, *rest) in enumerate(lines):
        timed = "".join(f"<00:00:0{at}.{n}00><c> {word}</c>" for n, word in enumerate(rest, 1))
        text += f"00:00:0{at}.000 --> 00:00:0{at + 1}.000\n{before}\n{first}{timed}\n\n"
        before = " ".join([first, *rest])
    (tmp_path / "a.vtt").write_text(text)
    assert read(tmp_path / "a.vtt") == [(n, n + 1, " ".join(lines[n])) for n in range(3)]


@pytest.mark.parametrize(
    ("encoding", "lines"),
    [
        ("cp1251", ["Поезд отправляется в среду утром.", "Не забудьте купить билеты заранее."]),
        ("cp1252", ["Le café est déjà fermé.", "On se retrouve à la gare."]),
        ("cp1254", ["Tren çarşamba sabahı kalkıyor.", "Biletleri önceden almayı unutmayın."]),
        ("gbk", ["火车星期三早上出发。", "别忘了提前买票。"]),
        ("shift_jis", ["電車は水曜日の朝に出発します。", "切符を忘れないでください。"]),
    ],
)
def test_legacy_encodings_are_read(encoding, lines, tmp_path):
    path = videos.srt(tmp_path / "a.srt", (0, 1, lines[0]), (2, 3, lines[1]))
    path.write_bytes(path.read_text("utf-8").encode(encoding))
    assert [text for *_, text in read(path)] == lines


TTML = '<tt xmlns="{}" xmlns:ttp="p" {}><body><div><p {}>Café &amp;<br/>crème</p><p begin="4s" dur="1s">42</p></div></body></tt>'
FORMATS = {
    "sbv": "0:00:01.000,0:00:02.500\nCafé &\ncrème\n\n0:00:04.000,0:00:05.000\n42\n",
    "subviewer": "[INFORMATION]\n\n00:00:01.00,00:00:02.50\nCafé &[br]crème\n\n00:00:04.00,00:00:05.00\n42\n",
    "microdvd": "{10}{25}{c:$0000ff}Café &|crème\n{40}{50}42\n",
    "microdvd with its rate": "{1}{1}20\n{20}{50}Café &|crème\n{80}{100}42\n",
    "mpl2": "[10][25]Café &|crème\n[40][50]42\n",
    "sami": "<sami><body><sync start=1000><p class=fr>Café &amp;<br>crème<sync start=2500><p class=fr>&nbsp;<sync start=4000><p class=fr>42<sync start=5000><p class=fr>&nbsp;</body></sami>",
    "ttml in ticks": TTML.format(
        "http://www.w3.org/2006/10/ttaf1", 'ttp:tickRate="10"', 'begin="10t" end="25t"'
    ),
    "ttml in frames": TTML.format(
        "http://www.w3.org/ns/ttml", 'ttp:frameRate="24"', 'begin="00:00:01:00" end="00:00:02:12"'
    ),
    "whisper": '{"segments": [{"start": 1, "end": 2.5, "text": " Café & crème"}, {"start": 4, "end": 5, "text": "42"}]}',
    "whisper-jax": "[00:01.000 -> 00:02.500]  Café & crème\n[00:04.000 -> 00:05.000]  42\n",
    "loose srt": "1\n0:0:1 --> 0:0:2.5\nCafé & crème\n\n2\n00:04,000-->00:05,000 X1:3\n42\n",
    "pysubs2 json": pysubs2.SSAFile.from_string(ASS).to_string("json"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_cues(name, tmp_path):
    (tmp_path / "a.txt").write_text(FORMATS[name], encoding="utf-8")
    assert [cue[:3] for cue in subtitles.read_file(tmp_path / "a.txt", None, 10)] == CLEAN


def test_the_languages_of_a_sami_file_stay_apart(tmp_path):
    (tmp_path / "a.smi").write_text(
        "<SAMI><HEAD><STYLE>.ENCC {lang:en-US;} .DECC {lang:de-DE;}</STYLE></HEAD><BODY>"
        "<SYNC Start=1000><P Class=ENCC>Hello<P Class=DECC>Hallo<SYNC Start=2000><P Class=DECC>Welt"
        "<SYNC Start=3000><P Class=ENCC>&nbsp;<P Class=DECC>&nbsp;</BODY></SAMI>"
    )
    assert [cue[:4] for cue in subtitles.read_file(tmp_path / "a.smi", None)] == [
        (1, 3, "Hello", "en-us"),
        (1, 2, "Hallo", "de-de"),
        (2, 3, "Welt", "de-de"),
    ]


@pytest.mark.parametrize(
    "turn", ["<v {}>{}</v>", "<v.loud {}>{}", "{}: {}", "[{}]: {}", "({})\n{}", ">> {}: {}"]
)
def test_speakers_are_kept_apart_from_what_they_say(turn, tmp_path):
    said = [("Ann Lee", "Yes."), ("Bo", "Yes."), ("Ann Lee", "Note: it is 3:30.")]
    path = videos.srt(
        tmp_path / "a.srt", *((n, n + 1, turn.format(*pair)) for n, pair in enumerate(said))
    )
    assert [(cue.speaker, cue.text) for cue in subtitles.read_file(path, None)] == said


def test_a_colon_in_a_sentence_names_no_speaker(tmp_path):
    lines = ["Remember: stir it.", "Then wait.", "Step two: pour.", "It sets overnight."]
    path = videos.srt(tmp_path / "a.srt", *((n, n + 1, line) for n, line in enumerate(lines)))
    assert [(c.speaker, c.text) for c in subtitles.read_file(path, None)] == [
        (None, line) for line in lines
    ]


@pytest.mark.parametrize("data", [bytes(range(256)), b"just notes", b"", b"WEBVTT\n", b'{"a": 1}'])
def test_an_unreadable_file_is_named_with_a_remedy(data, tmp_path):
    (tmp_path / "talk.srt").write_bytes(data)
    with pytest.raises(KeyclipsError, match=r"talk.srt cannot be read.*Save it as SRT"):
        read(tmp_path / "talk.srt")


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "mov_text"), ("a.mkv", "ass"), ("b.mkv", "srt -output_ts_offset 7")],
)
def test_embedded_streams_are_on_the_players_clock(name, codec, timecoded, tmp_path):
    programs.need("ffmpeg")
    cues = videos.srt(tmp_path / "in.srt", (1, 2.5, "<i>Café</i>, then\ncrème"))
    ffmpeg("-i", timecoded, "-i", cues, f"-c:v copy -c:s {codec}", tmp_path / name)
    ((cue,),) = (stream.cues for stream in subtitles.read_embedded(tmp_path / name, lambda: None))
    assert cue[:3] == (pytest.approx(1, abs=0.01), pytest.approx(2.5, abs=0.01), "Café, then crème")
