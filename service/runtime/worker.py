"""A worker process: inspects one scan at a time."""

import gc
from dataclasses import replace

import numpy as np

from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import Recipe, load_recipe
from service.runtime.link import ChildEnd, run_child
from service.runtime.messages import Inspect, Inspected, LoadRecipe, Ready


def main(link: ChildEnd) -> None:
    recipes: dict[str, Recipe] = {}
    while True:
        match link.receive():
            case LoadRecipe(folder, original), _:
                recipe = load_recipe(replace(RecipeFiles.read(folder), folder=original))
                recipes[recipe.version] = recipe
                gc.freeze()  # or a full collection walks all of Numba while a part waits
                link.send(Ready())
            case Inspect(part, version, shape), pixels:
                link.send(Inspected(part, inspect(np.frombuffer(pixels, np.uint8).reshape(shape), recipes[version])))
                del pixels


if __name__ == "__main__":
    run_child(main)
