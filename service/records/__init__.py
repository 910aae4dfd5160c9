"""The proof of what was seen and decided: the journal, the database and the images. docs/records.md has the format."""
