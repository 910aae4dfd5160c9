from dataclasses import replace

from config.recipe import RecipeFiles


def edited(folder, old, new):
    """A recipe's files, after someone has edited recipe.toml."""
    files = RecipeFiles.read(folder)
    assert old in files.toml
    return replace(files, toml=files.toml.replace(old, new))
