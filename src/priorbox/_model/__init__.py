"""The description of a model: its priors, coder, exports, classes and options."""
