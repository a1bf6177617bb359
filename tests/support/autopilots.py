"""underfoot's end of a link with a fake autopilot, and a decoder that shares no code with it."""

import json
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.mavlink_direct import MavlinkDirect

from fakes import eventually
from underfoot.outputs.autopilot import Autopilot
from underfoot.vehicle.state import Vehicle


@contextmanager
def reporting(config, report_of):
    """An Autopilot that gets `report_of(loop.status, fps)`. The camera is slow, so a busy machine hangs nothing."""
    loop = SimpleNamespace(status="ok", vehicle=Vehicle(), done=threading.Event())
    first = report_of("ok", 0.1)
    sink = Autopilot(SimpleNamespace(settings=config, service_folder=None), loop.vehicle.hear)
    sink.write(first)

    def report():
        while not loop.done.wait(0.03):
            if status := loop.status:
                sink.write(report_of(status, 1))

    reporter = threading.Thread(target=report)
    reporter.start()
    with closing(sink):
        try:
            yield loop
        finally:
            loop.done.set()
            reporter.join()


def decoded_by_mavsdk(data, name):
    """The fields of a message of this name among these bytes."""
    fields = []
    with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as sdk:
        sdk.add_any_connection("raw://")
        sdk.pass_received_raw_bytes(bytes(data))
        direct = MavlinkDirect(
            eventually(lambda: [system for system in sdk.get_systems() if system.get_system_id() == 1])[0]
        )
        direct.subscribe_message(name, lambda message, _: fields.append(json.loads(message.fields_json)))
        sdk.pass_received_raw_bytes(bytes(data))
        return eventually(lambda: fields)[0]
