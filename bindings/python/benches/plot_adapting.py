"""Draws the manual's plot from the lines of `adapting.py`.

python plot_adapting.py adapter.jsonl sb3.jsonl docs/adapting.svg
"""

import json
import sys
from pathlib import Path

from matplotlib import pyplot

PANELS = {
    ("double", "none"): "Double pendulum, unchanged",
    ("hopper", "none"): "Hopper, unchanged",
    ("hopper", "motor"): "Hopper, motors at 80%",
}
LINES = {"sb3": ("SB3, fine-tuning the actor", "#d9730d"), "adapter": ("Adapter", "#0b62c4")}


def main() -> None:
    *sources, destination = sys.argv[1:]
    runs = [json.loads(line) for name in sources for line in Path(name).read_text().splitlines()]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, panels = pyplot.subplots(1, len(PANELS), figsize=(9, 2.8), layout="constrained")
    for panel, (case, title) in zip(panels, PANELS.items(), strict=True):
        for method, (label, colour) in LINES.items():
            for run in runs:
                if (run["method"], run["task"], run["change"], run["seed"]) == (method, *case, 0):
                    steps, returns = zip(*run["ran"], strict=True)
                    panel.plot(steps, returns, ".-", color=colour, label=label, lw=0.7, ms=3)
        panel.set(title=title, xlabel="steps of the machine", ylim=0)
        panel.locator_params(axis="x", nbins=4)
    panels[0].set_ylabel("each episode's return")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(destination, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
