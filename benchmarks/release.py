"""The accuracy of models for use on Adult at ε = 3, and the cost of stating an ε.

The schema is drafted from the test file, which stands in for public knowledge.
"""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fairgain.commands.inspect import inspect_data
from fairgain.commands.train.run import run_train
from fairgain.data.config import DataConfig
from fairgain.privacy import pld  # noqa: F401 (so that its import is not timed)
from fairgain.privacy.dpsgd import Schedule, guarantee_dpsgd
from fairgain.privacy.guarantee import figures_of
from fairgain.progress import Progress

ADULT = Path(__file__).parents[1] / "data" / "adult"


def accounting():
    slowest = 0
    for size in (200, 5000, 50_000, 1_000_000):
        for sigma in (0.1, 0.3, 0.6, 1, 3, 100):
            for rows in (1, 5, 100):
                start = time.process_time()
                figures_of(guarantee_dpsgd(Schedule(size, 256, 30), sigma, 1e-5, rows))
                slowest = max(slowest, time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"The slowest ε took {slowest:.1f} s. The process peaked at {peak:.1f} GB.")


def accuracy():
    [train], [test] = ADULT.glob("adult.data*"), ADULT.glob("adult.test*")
    with TemporaryDirectory() as folder:
        schema = Path(folder, "schema.yaml")
        inspect_data(DataConfig(source=str(test)), Progress(quiet=True), schema)
        for options in ({"schema": schema}, {"schema_epsilon": 0.5}):
            runs = [
                run_train(train, epsilon=3, held_out=test, progress=False, **options).results
                for _ in range(5)
            ]
            found = sorted(each["accuracy"][0] for each in runs)
            print(f"{next(iter(options))}: accuracy {found[0]:.4f} to {found[-1]:.4f}")


if __name__ == "__main__":
    accounting()
    accuracy()
