"""Writing a set of simulated scans."""

from pathlib import Path

from acquisition.images import write_image
from acquisition.simulator.line import SimulatedLine
from config.errors import InputError
from config.line import SimulatorSource
from service.workflows.progress import Progress


def write_set(
    source: SimulatorSource, out: Path, train: int, test: int, damage: bool, progress: Progress
) -> tuple[float, float]:
    """So many good parts to teach from, and so many to test on, of which about half are faulty. Gives their scale."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty; choose a new folder for --out")
    for folder, numbers, share in ("train", range(train), 0), ("test", range(train, train + test), 0.5):
        shares = {"faulty_share": share / 2, "damaged_share": share * 2 / 3} if damage else {"faulty_share": share}
        line = SimulatedLine(source.model_copy(update=shares))
        for number in progress.track(numbers, f"Drawing parts to {folder}"):
            write_image(out / folder / (line.fault(number) or "good") / f"{number:05}.png", line.scan(number))
    for number, file in enumerate(line.design_files()):
        write_image(out / f"design/{number:03}.png", file)
    return line.mm_per_px
