"""The files that people edit: the line's file and the recipe's header."""
