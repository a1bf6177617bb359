"""Videos as cameras and editors leave them. Each frame shows its own number."""

import av
import cv2
import numpy as np
import pytest

from underfoot import UnderfootError, open_source

COUNT = 60
NOISE = np.random.default_rng(0).integers(0, 256, (COUNT, 48, 128, 3), np.uint8)


def numbered(number):
    bits = 255 * np.unpackbits(np.uint8([number]))
    return np.vstack([np.tile(bits.repeat(16)[:, None], (48, 1, 3)), NOISE[number]])


def number_on(pixels):
    return int(np.packbits(pixels[20, 8::16, 1] > 127)[0])


def write(path, codec="libx264", *, frames=None, form=None, ticks=range(COUNT), sound_s=0, turn=0):
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as file:
        file.metadata["title"] = "Feldweg"
        stream = file.add_stream(codec, 30, {"g": "15", "sc_threshold": "0"} if codec == "libx264" else {})
        stream.codec_context.width, stream.codec_context.height = 128, 96
        stream.codec_context.pix_fmt = form or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        if turn:
            stream.set_display_rotation(turn)
        sound = file.add_stream("aac", 8000, layout="mono") if sound_s else None
        for tick, pixels in zip(ticks, map(numbered, range(COUNT)) if frames is None else frames, strict=False):
            picture = av.VideoFrame.from_ndarray(pixels, format="bgr24" if frames is None else form)
            picture.pts = tick
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            file.mux([*sound.encode(silence), *sound.encode()])
    return path


def frames_of(path):
    return list(open_source(path).frames())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.flv", "a.h264", "a:b %d.mov"])
def test_a_whole_video_gives_every_frame_under_its_number(tmp_path, name):
    frames = frames_of(write(tmp_path / name))
    assert [(frame.number, number_on(frame.pixels)) for frame in frames] == [(n, n) for n in range(COUNT)]
    assert [frame.position for frame in frames] == pytest.approx(np.arange(COUNT) / 30, abs=0.002)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_may_outlast_the_picture(tmp_path, name):
    assert [frame.number for frame in frames_of(write(tmp_path / name, sound_s=5))] == list(range(COUNT))


def test_a_clip_trimmed_without_encoding_starts_at_its_cut(tmp_path):
    path = write(tmp_path / "a.mp4", ticks=range(-21, COUNT))  # which gives it an edit list
    assert [number_on(frame.pixels) for frame in frames_of(path)] == list(range(21, COUNT))
    assert open_source(path).count == COUNT - 21


def test_a_varying_rate_drops_nothing(tmp_path):
    ticks = [*range(30), *range(30, 120, 3)]
    frames = frames_of(write(tmp_path / "a.mp4", ticks=ticks))
    assert [frame.number for frame in frames] == list(range(COUNT))
    assert [frame.position for frame in frames] == pytest.approx(np.divide(ticks, 30))


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("share", [0.35, 0.55])
def test_after_a_damaged_stretch_frames_keep_their_numbers_and_none_is_smeared(tmp_path, codec, name, share):
    whole = frames_of(path := write(tmp_path / name, codec))
    data = bytearray(path.read_bytes())
    start = int(share * len(data))
    data[start : start + len(data) // 20] = bytes(len(data) // 20)
    path.write_bytes(data)
    sound = [frame for frame in frames_of(path) if frame.pixels is not None]
    assert 25 < len(sound) < COUNT and sound[-1].number == COUNT - 1
    # A codec has no checksum, so it cannot tell of the frame in which the damage starts.
    assert sum((frame.pixels != whole[frame.number].pixels).any() for frame in sound) <= 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("sound_s", [0, 2])
def test_only_a_cut_file_is_to_be_copied_again(tmp_path, name, sound_s):
    path = write(tmp_path / name, sound_s=sound_s)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UnderfootError, match="truncated, so copy it again"):
        frames_of(path)
    path.write_text("Dear diary")
    with pytest.raises(UnderfootError, match="expected a video") as error:
        frames_of(path)
    assert "again" not in str(error.value)


@pytest.mark.parametrize(("form", "first"), [("gray16le", 29_000), ("gray12le", 3000)])
def test_thermal_video_keeps_its_counts(tmp_path, rng, form, first):
    counts = rng.integers(first, first + 200, (3, 96, 128), np.uint16)
    frames = frames_of(write(tmp_path / "a.mkv", "ffv1", frames=counts, form=form))
    np.testing.assert_array_equal([frame.pixels for frame in frames], counts)


def test_counts_in_three_channels_are_counts(tmp_path, rng):
    counts = rng.integers(29_000, 29_200, (3, 96, 128, 1), np.uint16)
    frames = frames_of(write(tmp_path / "a.nut", "rawvideo", frames=counts.repeat(3, 3), form="rgb48le"))
    np.testing.assert_array_equal([frame.pixels for frame in frames], counts[..., 0])


@pytest.mark.parametrize("form", ["yuv420p10le", "yuv444p16le"])
def test_deep_colour_is_colour(tmp_path, form):
    last = frames_of(write(tmp_path / "a.mkv", "ffv1", form=form))[-1].pixels
    assert last.shape == (96, 128, 3) and number_on(last) == COUNT - 1


@pytest.mark.parametrize("turn", [90, 180, -90])
def test_a_phones_video_is_turned_as_opencv_turns_it(tmp_path, turn):
    path = write(tmp_path / "a.mp4", turn=turn)
    _, wanted = cv2.VideoCapture(str(path)).read()
    assert np.abs(frames_of(path)[0].pixels.astype(int) - wanted).mean() < 4


def test_a_title_need_not_be_utf8(tmp_path):
    path = write(tmp_path / "a.avi", "mjpeg")
    path.write_bytes(path.read_bytes().replace(b"Feldweg", "Feldwäg".encode("latin-1")))
    assert len(frames_of(path)) == COUNT
