"""The report that `train` leaves in a recipe's folder."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from service.inspection.shade.pictures import eigen_pictures
from service.inspection.teach import Taught
from service.web.pages import COLOURS, MARKERS, chart_url, picture_url, render

_HIGHEST_SHOWN = 3


def teaching_report(taught: Taught, with_eigen_pictures: bool = False) -> bytes:
    lesson = taught.lesson
    shade = lesson.findings.get("shade")
    pictures = (
        eigen_pictures(lesson.part(shade.faces[0].golden), lesson.window) if shade and with_eigen_pictures else {}
    )
    return render(
        "teaching.html",
        header=taught.files.header(),
        version=taught.files.version,
        summary=taught.summary(),
        notes=taught.notes,
        lesson=lesson,
        scores=taught.scores,
        shade=shade,
        chart=chart_url(_score_chart(taught)),
        picture=lambda part, size: picture_url(lesson.part(part).pixels, size),
        eigen_pictures={caption: picture_url(pixels, 1000, "png") for caption, pixels in pictures.items()},
    )


def _score_chart(taught: Taught) -> Figure:
    figure = Figure((9, 3))
    figure.subplots_adjust(left=0.07, right=0.99, bottom=0.16, top=0.88)
    axes = figure.subplots()
    for (check, scores), colour, marker in zip(taught.scores.items(), COLOURS, MARKERS, strict=False):
        shown = [min(score, _HIGHEST_SHOWN) for score in scores]
        axes.plot(range(1, len(shown) + 1), shown, marker, color=colour, label=check, markersize=5)
    axes.axhline(1, color="black", linestyle="--", linewidth=1, label="limit")
    axes.set(xlabel="part", ylabel="score", ylim=(0, max(axes.get_ylim()[1], 1.2)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False)
    return figure
