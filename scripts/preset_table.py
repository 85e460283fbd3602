"""Rewrites the table in docs/presets.md from the presets themselves."""

import re
from pathlib import Path

import priorbox

PAGE = Path(__file__).parents[1] / "docs" / "presets.md"


def table():
    rows = [["Preset", "Input (h x w)", "Priors", "Boxes", "Resizes", "Exports", "Source"], ["---"] * 7]
    for name in priorbox.presets():
        priors = priorbox.preset(name)
        rows.append(
            [
                f"`{name}`",
                "{} x {}".format(*priors.image_size),
                f"{len(priors):,}",
                f"{priors.format}, {'fractions' if priors.normalized else 'pixels'}",
                "yes" if all(layer.stride for layer in priors.layers) else "",
                ", ".join(priors.exports),
                priorbox.preset_credit(name),
            ]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def current_page():
    return re.sub(r"(?m)^\| Preset \|.*\n(\|.*\n)+", table(), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
