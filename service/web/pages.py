"""What all pages share: the templates, and pictures and charts that are held within the page."""

import base64
import io
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from acquisition.images import shrunk

COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7"  # told apart with any colour vision
MARKERS = "osD^"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("service.web"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)


def render(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(**values).encode(errors="replace")


def picture_url(pixels: np.ndarray, longest_px: int, kind: str = "jpeg") -> str:
    file = io.BytesIO()
    Image.fromarray(shrunk(pixels, longest_px)).save(file, kind, quality=88)
    return _url(kind, file)


def chart_url(figure: Figure) -> str:
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "tilegate", "svg.fonttype": "none"}):
        figure.savefig(file, format="svg", metadata={"Date": None})
    return _url("svg+xml", file)


def _url(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
