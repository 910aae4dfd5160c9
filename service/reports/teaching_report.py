"""The report that `train` leaves in a recipe's folder."""

from config.checks import SHADE_CHECK
from service.inspection.shade.pictures import eigen_pictures
from service.inspection.training.teach import Taught
from service.reports.charts import teaching_chart
from service.reports.pages import picture_url, render

DRAFT_REPORT_FILE = "teaching.html"  # in state_dir, while a recipe taught from the line waits for a yes


def teaching_report(taught: Taught, with_eigen_pictures: bool = False) -> bytes:
    training_set = taught.training_set
    shade = training_set.findings.get(SHADE_CHECK)
    pictures = (
        eigen_pictures(training_set.part(shade.faces[0].golden), training_set.window)
        if shade and with_eigen_pictures
        else {}
    )
    return render(
        "teaching.html",
        header=taught.files.header(),
        version=taught.files.version,
        summary=taught.summary(),
        notes=taught.notes,
        training_set=training_set,
        scores=taught.scores,
        shade=shade,
        chart=teaching_chart(taught.scores),
        picture=lambda part, size: picture_url(training_set.part(part).pixels, size),
        eigen_pictures={caption: picture_url(pixels, 1000, lossless=True) for caption, pixels in pictures.items()},
    )
