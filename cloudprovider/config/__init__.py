"""Reading the files that users write: parsing, validation, and reloading when they change."""
