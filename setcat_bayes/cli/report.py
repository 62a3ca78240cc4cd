"""``setcat report``."""

import setcat_bayes as sb
from setcat_bayes.cli.fitting import Folder


def command(folder: Folder) -> None:
    """Add the report, predictive checks, DIF and LOO to a calibration folder."""
    from setcat_bayes.workflow.folder import write

    write(sb.Fit.load(folder), folder, report=True, overwrite=True)
    print(f"Report: {folder / 'report.html'}")
