"""A co-simulation FMU as a plant. It needs the `fmu` extra, and pythonfmu to build this one."""

import subprocess
import sys
import tempfile
from pathlib import Path

import nc_envs

MODEL = """
from pythonfmu import Fmi2Causality, Fmi2Slave, Real

class Room(Fmi2Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.heater, self.temperature = 0.0, 10.0
        self.register_variable(Real("heater", causality=Fmi2Causality.input))
        self.register_variable(Real("temperature", causality=Fmi2Causality.output))

    def do_step(self, time, span):
        self.temperature += span * (10 + 8 * self.heater - self.temperature) / 600
        return True
"""

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "room.py").write_text(MODEL)
    build = [sys.executable, "-m", "pythonfmu", "build", "-f", "room.py"]
    subprocess.run(build, cwd=folder, check=True)
    plant = nc_envs.from_fmu(
        Path(folder, "Room.fmu"),
        dt=60,
        inputs={"heater": (0, 2)},
        outputs={"temperature": (16, 22)},
    )

print(f"After an hour at 1.5 kW the room has {plant.simulate([1.5] * 61)[-1, 0]:.1f} degrees.")
