"""From good parts to a recipe that has been proved, and later changes to one."""
