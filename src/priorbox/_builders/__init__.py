"""Builders, which turn a framework's parameters into layers, and the presets that call them."""
