"""Each fault keeps the belt running while it lasts, and returns when it is over."""

import contextlib
import os
import signal
from functools import partial

RATE = 25  # parts a second
ROLES = "worker", "acquisition", "recorder", "opcua", "web"


def signal_child(role, how, plant):
    os.kill(plant.pids(role)[0], how)


def kill_both_workers(plant):
    for pid in plant.pids("worker"):
        os.kill(pid, signal.SIGKILL)


def kill_hub(plant):
    plant.daemon.process.kill()
    plant.daemon.process.wait()
    plant.start()


def stop_hub(plant):
    plant.daemon.process.send_signal(signal.SIGSTOP)
    plant.run_belt(1.5, RATE)
    plant.daemon.process.send_signal(signal.SIGCONT)


def pull_cable(plant):
    plant.camera.unplug()
    plant.run_belt(1, RATE)
    plant.camera.plug()


def fill_disk(plant):
    """It also takes whatever space the recorder frees."""
    with open(plant.disk / "filler", "wb", buffering=0) as filler:

        def fill():
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(2**20))

        plant.run_belt(1.5, RATE, fill)
    os.unlink(filler.name)


def drop_plc(plant):
    plant.plc.plugged = False
    plant.run_belt(0.5, RATE)
    plant.plc.plugged = True


def burst(plant):
    plant.run_belt(1, 3 * plant.capacity)


FAULTS = {
    **{f"kill -9 {role}": partial(signal_child, role, signal.SIGKILL) for role in ROLES},
    **{f"SIGSTOP {role}": partial(signal_child, role, signal.SIGSTOP) for role in ROLES},
    "kill -9 both workers": kill_both_workers,
    "kill -9 hub": kill_hub,
    "SIGSTOP hub": stop_hub,
    "cable pull": pull_cable,
    "full disk": fill_disk,
    "PLC link dropped": drop_plc,
    "burst": burst,
}
