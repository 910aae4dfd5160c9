"""A worker process: inspects one scan at a time."""

import functools
from dataclasses import replace

import numpy as np

from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import Recipe, load_recipe
from service.ipc.link import ChildEnd
from service.ipc.messages import Inspect, Inspected, Loaded, LoadRecipe, Ready
from service.runtime.process_setup import keep_freed_memory


@functools.lru_cache(4)
def _recipe(order: LoadRecipe) -> Recipe:
    """A job names its recipe, so one that was not warmed costs time and never a wrong verdict."""
    return load_recipe(replace(RecipeFiles.mapped(order.folder), folder=order.original))


def main(link: ChildEnd) -> None:
    keep_freed_memory()
    _recipe(link.receive()[0])
    link.report_ready(Ready())
    while True:
        match link.receive():
            case LoadRecipe() as order, _:
                try:
                    _recipe(order)
                    link.send(Loaded())
                except InputError as error:
                    link.send(Loaded(str(error)))
            case Inspect(part, order, shape), pixels:
                link.send(Inspected(part, inspect(np.frombuffer(pixels, np.uint8).reshape(shape), _recipe(order))))
                del pixels
