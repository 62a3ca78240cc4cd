"""Task functions that travel to worker processes by value."""

import os
import sys
import time
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd

cloudpickle.register_pickle_by_value(sys.modules[__name__])


def normal_draws(seed):
    return {
        "draws": pd.DataFrame({"seed": seed, "value": np.random.default_rng(seed).normal(size=2)})
    }


def held_once(folder, held, seed):
    """The first worker to get task ``held`` leaves its process id and hangs until it is killed."""
    marker = Path(folder) / "holder"
    if seed == held and not marker.exists():
        (Path(folder) / "draft").write_text(str(os.getpid()))
        (Path(folder) / "draft").rename(marker)
        time.sleep(600)
    return normal_draws(seed)
