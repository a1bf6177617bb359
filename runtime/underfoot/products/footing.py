"""Whether a vehicle has told enough of itself for a site to be offered."""

from underfoot.camera.lens import Lens
from underfoot.config.sections import AerialConfig
from underfoot.config.settings import Settings
from underfoot.vehicle.state import Pose


def needs_pose(settings: Settings, lens: Lens | None) -> bool:
    """Whether sites must wait for the altitude and the tilt from the first frame on."""
    linked = settings.mavlink.address or settings.vehicle.mavlink_port or settings.vehicle.range
    return bool(settings.aerial.needs_pose or settings.mavlink.land or (lens and linked))


class Footing:
    """What a calibrated vehicle has once told, it must go on telling: pixels must not pass for metres."""

    def __init__(self, settings: AerialConfig, *, calibrated: bool, stills: bool) -> None:
        self._settings = settings
        self._calibrated = calibrated
        self._learns = calibrated and not stills
        self._needs_altitude = self._needs_tilt = settings.needs_pose

    def lack(self, pose: Pose) -> str:
        """What is missing in this frame, if anything."""
        scaled = bool(self._settings.metres_per_pixel or (self._calibrated and pose.altitude))
        if self._learns and scaled:
            self._needs_altitude = True
            self._needs_tilt |= pose.tilt is not None
        if self._needs_altitude and not scaled:
            return "the altitude is not known" if self._calibrated else "the camera has no calibration"
        if self._needs_tilt and not self._settings.gimbal and pose.tilt is None:
            return "the tilt is not known"
        return ""
