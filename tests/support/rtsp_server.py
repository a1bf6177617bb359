"""Serves a picture on loopback as robot:s3cret@127.0.0.1:PORT/cam, and prints the port. For the system's Python."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[2])
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    f"( filesrc location={sys.argv[1]} ! pngdec ! videoconvert ! video/x-raw,format=I420,colorimetry=bt601 "
    "! imagefreeze is-live=true ! video/x-raw,framerate=30/1 ! x264enc tune=zerolatency speed-preset=ultrafast "
    "key-int-max=15 bitrate=8000 ! rtph264pay name=pay0 )"
)
permissions, token, auth = GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
for right in ("access", "construct"):
    permissions.add_permission_for_role("user", f"media.factory.{right}", True)
factory.set_permissions(permissions)
token.set_string("media.factory.role", "user")
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("robot", "s3cret"), token)
server.set_auth(auth)
server.get_mount_points().add_factory("/cam", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
