"""Reading configs, models and annotations, and writing files. Optional packages are imported where they are used."""
