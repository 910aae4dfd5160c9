"""What all pages share: the templates, and pictures that are held within a page."""

import base64
from datetime import datetime
from typing import Any

import jinja2
import numpy as np

from acquisition.images import encode, shrunk, thumbnail
from service.verdict import Reason, code_of, was_inspected


def _local(time: str, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromisoformat(time).astimezone().strftime(form)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("service.reports"), jinja2.PackageLoader("service.web")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.tests |= {"inspected": lambda part: was_inspected(code_of(part)), "inspected_code": was_inspected}
_TEMPLATES.filters |= {
    "local": _local,
    "percent": lambda share: "–" if share is None else f"{share:.1%}",
    "in_words": lambda label: Reason[label.upper()].words,
}


def render(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(**values).encode(errors="replace")


def picture_url(pixels: np.ndarray, longest_px: int, lossless: bool = False) -> str:
    if lossless:
        return data_url("png", encode(shrunk(pixels, longest_px), ".png"))
    return data_url("jpeg", thumbnail(pixels, longest_px))


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
