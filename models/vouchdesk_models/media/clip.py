"""Clips, decoded with PyAV and sampled by timestamp."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from vouchdesk_models.errors import CorruptMedia, UnsupportedMedia
from vouchdesk_models.media.clock import Clock, restarts_clock
from vouchdesk_models.media.container import open_container, picture_stream
from vouchdesk_models.media.cuts import CutDetector
from vouchdesk_models.media.display import Display
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.recording import Recording
from vouchdesk_models.media.slots import Slots
from vouchdesk_models.media.source import (
    RUN_FRAMES,
    Frame,
    Glimpse,
    Pixels,
    Pulse,
    Run,
    Source,
    Watch,
    sparing_run_length,
)

_CONTAINER_MARKS = (b"ftyp", b"\x1a\x45\xdf\xa3", b"AVI ")
_MISSING_END_SECONDS = 1.0


def open_clip(file: BinaryIO, limits: Limits) -> Source | None:
    """None if the file is in no supported container."""
    start = file.read(12)
    try:
        with open_container(file) as container:
            stream = picture_stream(container)
            if stream is None and container.streams.audio:
                return Recording(file, container, limits)
            if stream is None:
                raise CorruptMedia("The file holds neither picture nor sound.")
            if stream.cctx is None:
                raise UnsupportedMedia("The video is in a codec that cannot be decoded.")
            limits.admit_frame(stream.cctx.width, stream.cctx.height)
            duration = _declared_duration(container, stream)
            if duration is None:
                duration = _measured_duration(container, stream, limits)
            limits.admit_seconds(duration)
            return Clip(file, container, duration, limits)
    except av.FFmpegError as error:
        if any(mark in start for mark in _CONTAINER_MARKS):
            raise CorruptMedia("The clip is damaged or cut short: its index is missing.") from error
        return None


def _declared_duration(container: InputContainer, stream: av.VideoStream) -> float | None:
    if restarts_clock(container):
        return None  # FFmpeg's figure is last timestamp less first, which a splice makes nonsense
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shrinks it for a file cut short
    if stream.duration and stream.duration > 0 and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and container.duration > 0:
        # Matroska may state when it ends, and not how long it lasts.
        start = max(container.start_time or 0, 0)
        return (container.duration - start * (start < container.duration)) / av.time_base
    return None


def _measured_duration(container: InputContainer, stream: av.VideoStream, limits: Limits) -> float:
    clock = Clock(container)
    try:
        for packet in container.demux(stream):
            if packet.size:
                clock.tick(packet.pts if packet.dts is None else packet.dts, packet)
                limits.admit_seconds(clock.second)
    except av.FFmpegError:
        pass  # decoding meets the same damage, and reports it
    return clock.end


def _skips_safely(decoder: av.VideoCodecContext) -> bool:
    """Whether no frame depends on one that is marked as no reference."""
    if decoder.name == "hevc":  # where a higher layer may. Its hvcC record counts the layers
        record = decoder.extradata or b""
        return len(record) > 21 and record[0] == 1 and record[21] >> 3 & 7 == 1
    return decoder.name in ("h264", "mpeg2video")


def show(display: Display, frame: av.VideoFrame) -> Pixels:
    try:
        return display.show([frame])[0]
    except av.FFmpegError as error:
        raise CorruptMedia("The clip is damaged: a frame cannot be shown.") from error


class Clip(Recording):
    """A recording that has a picture."""

    media_type = "video"

    def __init__(
        self, file: BinaryIO, probed: InputContainer, duration: float, limits: Limits
    ) -> None:
        super().__init__(file, probed, limits)
        self.coverage.duration = self._duration = duration
        self._damaged = 0
        self._sound_end = 0.0

    def _rewind(self) -> tuple[Clock, Display]:
        container = self._reopen()
        stream = picture_stream(container)
        assert stream, "it had one when it was probed"
        stream.cctx.thread_count = 1
        stream.cctx.options = {"max_pixels": str(2 * self._limits.max_frame_pixels)}
        self._stream = stream
        return Clock(container), Display(stream.sample_aspect_ratio, self._limits.admit_frame)

    def runs(
        self, pulse: Pulse, sparing: bool = False, watches: Sequence[Watch] = ()
    ) -> Iterator[Run]:
        clock, display = self._rewind()
        length = sparing_run_length(self._duration) if sparing else RUN_FRAMES
        slots = Slots(self._duration, length, lambda at: any(w.is_watching(at) for w in watches))
        for frames, second, shot in self._sample(clock, display, pulse, slots, watches):
            try:
                yield self.coverage.count(Run(display.show(frames), second, shot))
            except av.FFmpegError:
                self._damaged += 1
        if not self.coverage.frames_sampled:
            raise CorruptMedia("The clip is damaged or cut short: no frame of it decodes.")
        self._state_coverage(clock.end)

    def frames(self, pulse: Pulse) -> Iterator[Frame]:
        clock, display = self._rewind()
        for second, frame in self._timed(clock, pulse):
            yield second, partial(show, display, frame)

    def _timed(
        self, clock: Clock, pulse: Pulse, slots: Slots | None = None
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """With `slots`, it leaves out frames that neither they nor any other frame needs."""
        decoder = self._stream.cctx
        skipping = slots if _skips_safely(decoder) else None

        def before(packet: av.Packet[Any] | None) -> None:
            pulse(min(clock.second / (self._duration or 1), 1))
            if skipping and packet is not None:
                second = clock.foresee(packet)
                spare = second is not None and skipping.can_spare(second)
                decoder.skip_frame = "NONREF" if spare else "DEFAULT"

        for frame in self._frames(before):
            clock.tick(frame.best_effort_timestamp, frame)
            self._limits.admit_seconds(clock.second)
            yield clock.second, frame

    def _sample(
        self, clock: Clock, display: Display, pulse: Pulse, slots: Slots, watches: Sequence[Watch]
    ) -> Iterator[tuple[list[av.VideoFrame], float, int]]:
        """The first frames of each slot of time, stopping short at a cut."""
        cuts = CutDetector()
        run: list[av.VideoFrame] = []
        run_start, run_place, sampled_slot = 0.0, (0, 0, 0, 0), -1
        for second, frame in self._timed(clock, pulse, slots):
            slot = slots.at(second)
            shot = cuts.shot_of(display.glimpse(frame), slots.frames_until(second))
            place = (slot, shot, frame.width, frame.height)
            if run and (len(run) == slots.length or place != run_place):
                yield run, run_start, run_place[1]
                run = []
            for each in watches:
                if each.is_watching(second):
                    each.watch(Glimpse(second, shot, partial(display.patch, frame)))
            if slot != sampled_slot:
                run_start, run_place, sampled_slot = second, place, slot
                run.append(frame)
            elif run:
                run.append(frame)
        if run:
            yield run, run_start, run_place[1]

    def _frames(self, before: Callable[[av.Packet[Any] | None], None]) -> Iterator[av.VideoFrame]:
        """Every frame that decodes intact. Concealed damage looks like manipulation."""
        for packet in self._packets():
            before(packet)
            try:
                frames = self._stream.cctx.decode(packet)
            except av.FFmpegError:
                self._damaged += 1
                continue
            for frame in frames:
                frame.time_base = self._stream.time_base
                if frame.is_corrupt:
                    self._damaged += 1
                else:
                    yield frame

    def _packets(self) -> Iterator[av.Packet[Any] | None]:
        container = self._container
        assert container
        try:
            for packet in container.demux(self._stream, *container.streams.audio):
                if packet.size and packet.stream is self._stream:
                    yield packet
                elif packet.pts is not None and packet.time_base:
                    start = (container.start_time or 0) / av.time_base
                    self._sound_end = float(packet.pts * packet.time_base) - start
        except av.FFmpegError:
            self._damaged += 1
        yield None  # makes the decoder give up the frames that it holds back

    def _state_coverage(self, decoded: float) -> None:
        coverage = self.coverage
        coverage.seconds_decoded = decoded
        coverage.duration = max(self._duration, decoded)
        # Sound may outlast the picture in a file that is whole.
        if self._duration - max(decoded, self._sound_end) > _MISSING_END_SECONDS:
            coverage.gaps.append(coverage.cut_short(decoded))
        elif self._damaged:
            coverage.gaps.append(f"Damaged frames were left out ({self._damaged:,} of them).")
