"""Stand-ins for picamera2 0.3.38 and libcamera, with the habits that catch callers out."""

import sys
from types import SimpleNamespace

import numpy as np

MODES = [(4608, 2592), (2304, 1296), (400, 300), (1600, 480)]
CONTROLS = {
    "ExposureTime", "AnalogueGain", "AfMode", "LensPosition", "AwbEnable", "ColourGains", "Sharpness",
    "NoiseReductionMode", "FrameDurationLimits",
}  # fmt: skip
AUTOMATIC = {"ExposureTime": 33_000, "LensPosition": 1.0}
CONTROL_LAG_FRAMES = 5


class FakeCamera:
    """`scene(controls)` is what the sensor sees while a frame is exposed."""

    def __init__(self, scene):
        self.scene = scene
        self.camera_controls = dict.fromkeys(CONTROLS)
        self.open_error = None
        self.stalled = self.started = self.is_open = self.job_pending = False
        self.pending, self.in_force, self.on_the_way = {}, {}, []
        self.finished = None  # a frame that was exposed before the caller asked
        self.unreleased = 0

    def __call__(self, camera_num=0, tuning=None):
        if self.open_error:
            raise self.open_error
        self.is_open, self.tuning = True, tuning
        return self

    def load_tuning_file(self, name):
        if name != "imx477_noir.json":
            raise RuntimeError("Tuning file not found")
        return {"name": name}

    def create_still_configuration(self, main, transform, colour_space, buffer_count, queue, sensor):
        return {key: value for key, value in locals().items() if key != "self"}

    def configure(self, config):
        mode = min(MODES, key=lambda size: abs(size[0] - config["sensor"]["output_size"][0]))
        self.config = config | {"sensor": {"output_size": mode, "bit_depth": 10}}

    def camera_configuration(self):
        return self.config

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        if self.started:
            self.on_the_way.append([CONTROL_LAG_FRAMES, controls])
        else:
            self.pending |= controls

    def start(self):
        self.in_force, self.pending, self.started = AUTOMATIC | self.pending, {}, True

    def capture_request(self, wait=None, flush=None):
        if self.stalled:
            assert wait, "this call would never return"
            self.job_pending = True
            raise TimeoutError
        assert self.started
        assert self.unreleased < self.config["buffer_count"], "no buffer is left: this would never return"
        array, metadata = self.finished = self._expose() if flush or not self.finished else self.finished
        self.unreleased += 1
        return SimpleNamespace(
            make_array=lambda name: array, get_metadata=lambda: metadata, release=self._release
        )

    def cancel_all_and_flush(self):
        self.job_pending = False

    def stop(self):
        assert not self.job_pending, "stop would wait behind the timed-out job for ever"
        self.started, self.finished, self.on_the_way = False, None, []

    def close(self):
        self.stop()
        self.is_open = False

    def _release(self):
        self.unreleased -= 1

    def _expose(self):
        for change in self.on_the_way:
            change[0] -= 1
            if change[0] == 0:
                self.in_force |= change[1]
        assert self.config["main"]["format"] == "YUV420"
        width, height = self.config["main"]["size"]
        stride = width + 64 - width % 64
        array = np.random.default_rng(0).integers(0, 256, (height * 3 // 2, stride), np.uint8)
        array[:height, :width] = self.scene(self.in_force)
        return array, {key: self.in_force[key] for key in AUTOMATIC if key in self.camera_controls}


def plug_in_camera(monkeypatch, scene=lambda controls: 100):
    camera = FakeCamera(scene)
    controls = SimpleNamespace(
        AfModeEnum=SimpleNamespace(Manual=0),
        draft=SimpleNamespace(NoiseReductionModeEnum=SimpleNamespace(Off=0)),
    )
    libcamera = SimpleNamespace(
        ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC"), Transform=dict, controls=controls
    )
    monkeypatch.setitem(sys.modules, "libcamera", libcamera)
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=camera))
    return camera
