"""The fakes as modules that other processes import, sharing their pins through a folder."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

from gpiozero.pins import local

from tests.hardware.fake_lgpio import PI_4_REVISION, FakeLgpio

FOCUS_DIOPTRES = 5.2
PERSON = 4


def environment(folder):
    """For a process that is to find lgpio, libcamera and picamera2."""
    (folder / "lgpio.py").write_text("from tests.hardware import fake_pi\nfake_pi.load_lgpio()")
    (folder / "libcamera.py").write_text("from tests.hardware import fake_pi\nfake_pi.load_camera()")
    path = os.pathsep.join([str(folder), str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    return os.environ | {"PYTHONPATH": path, "RUNTIME_DIRECTORY": str(folder)}


def levels(folder, pin):
    """Every level that any process has driven the pin to, as a string of 0 and 1."""
    path = folder / f"driven-{pin}"
    return path.read_text() if path.exists() else ""


def _folder():
    return Path(os.environ["RUNTIME_DIRECTORY"])


class _SharedLgpio(FakeLgpio):
    def drive(self, gpio, level):
        super().drive(gpio, level)
        with (_folder() / f"driven-{gpio}").open("a") as history:
            history.write(str(int(level)))

    def gpio_read(self, handle, gpio):
        return not (_folder() / f"grounded-{gpio}").exists() and super().gpio_read(handle, gpio)


def load_lgpio():
    local.get_pi_revision = lambda: PI_4_REVISION
    sys.modules["lgpio"] = _SharedLgpio()


def load_camera():
    """A person under the banks that the pins really light, a little off the configured focus."""
    import cv2

    from irisdoor.simulation.cameras import LiveCamera
    from tests.hardware.fake_picamera2 import plug_in_camera

    def lit():
        return next((bank for bank, pin in enumerate((22, 23)) if levels(_folder(), pin).endswith("1")), None)

    person = LiveCamera(PERSON, lit, seed=1, both_eyes=False)

    def scene(controls):
        return cv2.GaussianBlur(
            person.capture(), (0, 0), 0.1 + 20 * abs(controls["LensPosition"] - FOCUS_DIOPTRES)
        )

    plug_in_camera(SimpleNamespace(setitem=dict.__setitem__), scene)
