import io
import socket
import wave
import weakref
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from awkward import CLIPS, COLOUR_PICTURES
from decoding import decode
from footage import clip, difference, genuine_clip, head, portrait, scenery, swaying
from vouchdesk_models.errors import CorruptMedia, MediaError, MediaTooLarge, UnsupportedMedia
from vouchdesk_models.media.decode import open_media
from vouchdesk_models.media.display import Display
from vouchdesk_models.media.limits import Limits

UPRIGHT = portrait()[:384]
SMALL = scenery(48, 64)


@pytest.mark.parametrize("way", CLIPS)
def test_clips(way):
    source, runs = decode(CLIPS[way](UPRIGHT))
    assert source.media_type == "video"
    assert difference(runs[0].frames[0], UPRIGHT) < 5
    assert source.coverage.duration == pytest.approx(1.2, abs=0.13)
    assert source.coverage.gaps == []
    assert len(runs) >= 7


def test_interlaced_motion_loses_its_combing():
    fields = [np.roll(UPRIGHT, 6 * index, axis=1) for index in range(20)]
    odd = (np.arange(384) % 2 == 1)[:, None, None]
    woven = [np.where(odd, b, a) for a, b in zip(fields[::2], fields[1::2], strict=True)]
    shown = decode(clip(woven, options={"flags": "+ildct+ilme"}))[1][0].frames[0]
    assert difference(shown[::2], shown[1::2]) < 0.6 * difference(woven[0][::2], woven[0][1::2])


def test_every_second_gets_a_run_of_adjacent_frames():
    ramp = [np.full((48, 64, 3), index % 50 * 5, np.uint8) for index in range(500)]
    runs = decode(clip(ramp))[1]
    assert [run.second for run in runs] == pytest.approx(list(range(20)))
    assert [frame.mean() for frame in runs[1].frames] == pytest.approx([125, 130, 135, 140], abs=2)


def test_a_variable_rate_is_sampled_by_timestamp():
    times = [*np.arange(0, 2, 0.01), *np.arange(2, 12, 0.5)]
    runs = decode(clip([SMALL] * len(times), "matroska", times=times))[1]
    assert [round(run.second) for run in runs] == list(range(12))


def test_timestamps_that_start_again_go_on_counting():
    part = clip([SMALL] * 125, "mpegts")
    source, runs = decode(part + part)
    assert source.coverage.duration == pytest.approx(10, abs=0.2)
    assert runs[-1].second >= 8


def test_cuts_start_a_new_shot_and_motion_does_not():
    runs = decode(clip([*swaying(portrait(), 100), *swaying(scenery(), 100)]))[1]
    assert [run.shot for run in runs] == [0] * 4 + [1] * 4


@pytest.mark.parametrize("format", ["mp4", "matroska", "avi"])
def test_a_clip_cut_short_states_its_coverage(format, tmp_path):
    rng = np.random.default_rng(0)
    noise = (SMALL + rng.integers(0, 20, SMALL.shape, np.uint8) for _ in range(250))
    content = clip(noise, format)
    if format == "mp4":
        content = _index_first(content, tmp_path / "web.mp4")
    source, _ = decode(content[: len(content) // 2])
    assert source.coverage.seconds_decoded == pytest.approx(5, abs=1.5)
    assert "cut short" in source.coverage.gaps[0]


def _index_first(content, path):
    with (
        av.open(io.BytesIO(content)) as source,
        av.open(path, "w", container_options={"movflags": "faststart"}) as target,
    ):
        stream = target.add_stream_from_template(source.streams[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    return path.read_bytes()


def test_a_clip_that_lost_its_index_is_a_typed_error():
    with pytest.raises(CorruptMedia, match="cut short"):
        decode(genuine_clip()[:9000])


def _with_sound(picture_frames, sound_seconds):
    buffer = io.BytesIO()
    with av.open(buffer, "w", "matroska") as container:
        video = container.add_stream("libx264", 25, width=64, height=48)
        audio = container.add_stream("aac", 8000, layout="mono")
        for _ in range(picture_frames):
            container.mux(video.encode(av.VideoFrame.from_ndarray(SMALL, "rgb24")))
        sound = av.AudioFrame.from_ndarray(
            np.zeros((1, 8000 * sound_seconds), "f4"), "fltp", "mono"
        )
        sound.sample_rate, sound.pts = 8000, 0
        container.mux([*video.encode(None), *audio.encode(sound), *audio.encode(None)])
    return buffer.getvalue()


@pytest.mark.parametrize("start", [100, 36_000])
def test_timestamps_need_not_start_at_zero(start):
    times = [start + index / 25 for index in range(50)]
    coverage = decode(clip([SMALL] * 50, "matroska", times=times))[0].coverage
    assert (coverage.duration, coverage.gaps) == (pytest.approx(2, abs=0.1), [])


@pytest.mark.parametrize(("seconds", "length"), [(4, 4), (10, 4), (12, 3), (40, 2)])
def test_a_long_clip_is_judged_on_shorter_runs(seconds, length):
    with open_media(io.BytesIO(clip([SMALL] * 25 * seconds)), Limits()) as source:
        assert {len(run.frames) for run in source.runs(lambda _: None, sparing=True)} == {length}
    assert source.coverage.frames_sampled >= 32


@pytest.mark.parametrize(
    ("format", "codec", "uneven", "more"),
    [
        ("mp4", "libx264", False, {}),
        ("matroska", "libx264", True, {}),
        ("mpegts", "mpeg2video", False, {}),
        ("mp4", "libx265", False, {"x265-params": "log-level=none"}),
        ("mp4", "libx265", False, {"x265-params": "log-level=none:temporal-layers=3"}),
    ],
)
def test_frames_that_go_undecoded_change_no_run(format, codec, uneven, more, monkeypatch):
    class Everything:
        seen = 0

        def is_watching(self, second):
            return True

        def watch(self, glimpse):
            self.seen += 1

    frames = [*swaying(head(96), 110), *swaying(scenery(96, 96), 140)]
    times = np.random.default_rng(0).uniform(0.01, 0.1, 250).cumsum().tolist() if uneven else None
    content, found = clip(frames, format, codec, times=times, options={"bf": "3"} | more), []
    decoded, glimpse = [], Display.glimpse
    monkeypatch.setattr(Display, "glimpse", lambda *given: decoded.append(1) or glimpse(*given))
    for watches in ([], [everything := Everything()]):
        with open_media(io.BytesIO(content), Limits()) as source:
            runs = source.runs(lambda _: None, True, watches)
            found.append([(r.second, r.shot, np.stack(r.frames).tobytes()) for r in runs])
            found[-1].append(source.coverage)
    assert found[0] == found[1] and everything.seen == 250
    assert (len(decoded) < 500) == ("temporal-layers" not in str(more))


def test_sound_that_outlasts_the_picture_is_no_gap():
    assert decode(_with_sound(50, 6))[0].coverage.gaps == []


def test_undecodable_sound_leaves_the_picture_checkable():
    source, runs = decode(_with_sound(50, 2).replace(b"A_AAC", b"A_ZZZ"))
    assert (source.media_type, runs[0].frames[0].shape) == ("video", SMALL.shape)


def test_an_unknown_video_codec_is_a_typed_error():
    with pytest.raises(UnsupportedMedia, match="codec"):
        decode(_with_sound(50, 2).replace(b"V_MPEG4/ISO/AVC", b"V_MPEG4/ZZZ/ZZZ"))


def test_sound_alone_is_a_recording():
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(32000))
    source, runs = decode(buffer.getvalue())
    assert (source.media_type, source.coverage.duration, runs) == ("audio", 2, [])


@pytest.mark.parametrize("way", ["mp4", "live-webm"])
@pytest.mark.parametrize("limit", [{"max_seconds": 0.5}, {"max_frame_pixels": 1000}])
def test_a_clip_past_a_limit_is_refused_before_decoding(way, limit):
    with (
        pytest.raises(MediaTooLarge),
        open_media(io.BytesIO(CLIPS[way](head(64))), Limits(**limit)),
    ):
        pytest.fail("the clip was opened")


def test_playlists_open_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(clip([SMALL] * 25, "mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/other.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        for text in (
            hls.format(url),
            hls.format("other.ts"),
            "ffconcat version 1.0\nfile other.ts",
        ):
            (tmp_path / "list.m3u8").write_text(text)
            with (
                (tmp_path / "list.m3u8").open("rb") as file,
                pytest.raises(UnsupportedMedia, match="playlist"),
                open_media(file, Limits()),
            ):
                pass
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_only_one_run_is_held_at_a_time():
    seen = []
    with open_media(io.BytesIO(clip([SMALL] * 750)), Limits()) as source:
        for run in source.runs(lambda _: None):
            seen.append(weakref.ref(run.frames[0]))
            assert sum(frame() is not None for frame in seen) == 1
    assert len(seen) == 30


@cache
def _small_file(way):
    return (CLIPS | COLOUR_PICTURES)[way](head(64))


@pytest.mark.parametrize(
    "way", ["mp4", "live-webm", "interlaced", "avi", "jpeg", "tiff", "animated-gif", "heic", "mpo"]
)
@given(place=st.floats(0, 0.99), byte=st.integers(0, 255), cut=st.booleans())
def test_damage_gives_frames_or_a_typed_error(way, place, byte, cut):
    content = _small_file(way)
    at = int(place**3 * len(content))  # headers break decoders most
    damaged = content[:at] + bytes([byte]) + (b"" if cut else content[at + 1 :])
    try:
        _, runs = decode(damaged, max_picture_pixels=10**6)
    except MediaError as error:
        assert str(error).startswith("The ")
    else:
        assert all(frame.shape[2:] == (3,) for run in runs for frame in run.frames)
