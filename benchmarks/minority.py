"""Fashion-MNIST with class 8 (bags) cut to 500 training images, as Bagdasaryan et al. (2019) cut
MNIST's eights: each method at two learning rates, and at the better of the two."""

import argparse
from pathlib import Path

import fairgain

RATES = [0.2, 1.0]
RECIPE = {
    **{"group": "label", "minority": "label=8", "minority_size": 500, "learner": "small-fc"},
    **{"epsilon": 5.9, "delta": 1e-6, "clip": 1, "batch_size": 1024, "epochs": 20},
    "accountant": "rdp",  # As published.
    **{"settings": {"optimizer": "sgd", "activation": "tanh"}, "track": False},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="the folder of Fashion-MNIST's IDX files")
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    for rates in (*RATES, RATES):
        result = fairgain.run_groups(given.images, out=given.out, learning_rate=rates, **RECIPE)
        print(f"\nLearning rate {rates}. {result.summary['explanation']['why']}")
        for entry in result.summary["results"]:
            groups = entry["groups"]
            worst, bags = max(groups, key=lambda g: groups[g]["privacy_cost"]), groups["label=8"]
            cost = [100 * (bags[f"privacy_cost{end}"] or 0) for end in ("", "_low", "_high")]
            print(
                f"{entry['method']:13} rate {entry['settings']['learning_rate']:<4} "
                f"accuracy {entry['accuracy']:.1%}  bags {bags['accuracy']:.1%}  "
                f"their cost {cost[0]:.1f} [{cost[1]:.1f}, {cost[2]:.1f}]  "
                f"gap {100 * entry['gap']:.1f}  loses most: {worst}",
                flush=True,
            )


if __name__ == "__main__":
    main()
