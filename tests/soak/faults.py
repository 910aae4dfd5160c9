"""Each fault keeps the belt running while it lasts, and returns when it is over."""

import contextlib
import os
import shutil
import signal
import threading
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


def freeze_camera(plant):
    """It sends the frame of a good part again, whatever is on the belt."""
    while plant.bad[plant.sent[-1].scan]:
        plant.run_belt(1.5 / RATE, RATE)
    frame = plant.camera.last_frame
    plant.run_belt(0.5, RATE, send=lambda _: plant.camera.send(frame))


def freeze_rows(plant):
    def send(scan):
        frozen = scan.copy()
        frozen[200:232] = scan[199]
        plant.camera.send_live(frozen)

    plant.run_belt(0.5, RATE, send=send)


def hold_up_acquisition(timestamps, plant):
    """For less time than makes the hub replace it."""
    camera, (pid,) = plant.camera, plant.pids("acquisition")
    switched_on_ns = camera.switched_on_ns
    camera.switched_on_ns = switched_on_ns if timestamps else None
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.2, os.kill, (pid, signal.SIGCONT)).start()
    plant.run_belt(0.5, RATE)
    camera.switched_on_ns = switched_on_ns


def defocus(plant):
    plant.run_belt(1, RATE, blurred=True)


def move_database(plant):
    (place := plant.new_place()).mkdir()
    (plant.state_dir / "records.db").rename(place / "records.db")


def move_state_dir(plant):
    plant.state_dir.rename(place := plant.new_place())
    for images in "scans", "thumbnails":
        shutil.rmtree(place / images, ignore_errors=True)


def delete_journal(plant):
    """The verdicts that waited in it are lost, so the log stands in for them."""
    shutil.rmtree((plant.state_dir / "run").resolve(), ignore_errors=True)
    on_its_way = plant.plc.heard[-1][2].part + 1
    plant.run_belt(0.5, RATE)
    plant.lost_with_the_journal += [event for event in plant.daemon.events("part")[-50:] if event["id"] <= on_its_way]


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
    "frozen camera": freeze_camera,
    "frozen rows": freeze_rows,
    "frames waiting": partial(hold_up_acquisition, True),
    "frames waiting, with no timestamps": partial(hold_up_acquisition, False),
    "defocus": defocus,
    "records.db moved": move_database,
    "state_dir moved": move_state_dir,
    "journal deleted": delete_journal,
}
