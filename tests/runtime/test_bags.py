"""Bags as rosbags writes them, in each storage, compression and encoding."""

import cv2
import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from underfoot import open_source

ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS2 = get_typestore(Stores.ROS2_HUMBLE)
BGR = np.uint8([[(240, 170, 120)], [(50, 140, 60)]]).repeat(32, 0).repeat(96, 1)
ROWS, COLUMNS = np.indices(BGR.shape[:2])
RGGB = BGR[ROWS, COLUMNS, 2 - ROWS % 2 - COLUMNS % 2]
Y, U, V = np.split(cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420).ravel(), [64 * 96, 64 * 120])


def message(store, encoding="bgr8", data=BGR):
    stamp = store.types["builtin_interfaces/msg/Time"](1, 0)
    header = store.types["std_msgs/msg/Header"](*[7] * (store is ROS1), stamp, "eye")
    if data.ndim == 1:
        return store.types["sensor_msgs/msg/CompressedImage"](header, encoding, data)
    return store.types["sensor_msgs/msg/Image"](header, 64, 96, encoding, 0, data[0].nbytes, data.ravel().view("u1"))


def write_ros2(path, sent, storage="SQLITE3", compression=None):
    bag = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        bag.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with bag:
        link = bag.add_connection("/image", sent.__msgtype__, typestore=ROS2)
        for second in (1, 2):
            bag.write(link, second * 10**9, ROS2.serialize_cdr(sent, sent.__msgtype__))
    return path


def assert_holds_both_frames(path):
    frames = list(open_source(path).frames())
    np.testing.assert_array_equal([frame.pixels for frame in frames], [BGR, BGR])
    assert frames[1].header == (10**9, "eye") and frames[1].position == 1


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("compression", [None, "MESSAGE", "FILE"])
def test_a_bag_is_read_by_its_folder_or_its_file_whatever_lies_beside_it(tmp_path, storage, compression):
    folder = write_ros2(tmp_path / "drive", message(ROS2), storage, compression)
    (file,) = folder.glob("drive*")
    (folder / f"._{file.name}").write_bytes(b"\0\5\x16\7" + bytes(60))
    cv2.imwrite(str(folder / "preview.png"), ~BGR)
    assert_holds_both_frames(folder)
    assert_holds_both_frames(file)
    if compression != "FILE":
        (folder / "metadata.yaml").unlink()
        assert_holds_both_frames(folder)


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros1_bag(tmp_path, compression):
    sent = message(ROS1)
    bag = rosbag1.Writer(tmp_path / "drive.bag")
    if compression:
        bag.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with bag:
        link = bag.add_connection("/image", sent.__msgtype__, typestore=ROS1)
        for second in (1, 2):
            bag.write(link, second * 10**9, ROS1.serialize_ros1(sent, sent.__msgtype__))
    assert_holds_both_frames(tmp_path / "drive.bag")
    assert_holds_both_frames(tmp_path)


def test_ros1_messages_in_an_mcap_file(tmp_path):
    sent = message(ROS1)
    with (tmp_path / "drive.mcap").open("wb") as file:
        (bag := McapWriter(file)).start("ros1")
        schema = bag.register_schema("sensor_msgs/Image", "ros1msg", ROS1.generate_msgdef(sent.__msgtype__)[0].encode())
        channel = bag.register_channel("/image", "ros1", schema)
        for second in (1, 2):
            bag.add_message(channel, second * 10**9, bytes(ROS1.serialize_ros1(sent, sent.__msgtype__)), 0)
        bag.finish()
    assert_holds_both_frames(tmp_path / "drive.mcap")


ENCODINGS = {
    "nv21": np.r_[Y, np.c_[V, U].ravel()].reshape(-1, 96),
    "nv12": np.r_[Y, np.c_[U, V].ravel()].reshape(-1, 96),
    "rgb16": BGR[..., ::-1].astype("u2") << 4,
    "bgra16": np.dstack([BGR, RGGB]).astype("u2") << 8,
    "bayer_rggb16": RGGB.astype("u2") << 4,
    "bayer_grbg16": RGGB[:, ::-1].astype("u2") << 8,
    "bayer_rggb8; png compressed ": cv2.imencode(".png", RGGB)[1].ravel(),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_common_encoding_gives_its_colours(tmp_path, encoding):
    frame, _ = open_source(write_ros2(tmp_path / "drive", message(ROS2, encoding, ENCODINGS[encoding]))).frames()
    assert np.abs(frame.pixels[[10, 50], 40].astype(int) - BGR[[10, 50], 40]).max() <= 2


@pytest.mark.parametrize("form", ["h264", "16UC1; compressedDepth png", "foo"])
def test_any_other_is_named_and_not_called_damaged(underfoot, tmp_path, caplog, form):
    folder = write_ros2(tmp_path / "drive", message(ROS2, form, np.arange(99, dtype=np.uint8)))
    underfoot.fails("run", folder, "--no-output")
    assert form in caplog.text and "again" not in caplog.text
