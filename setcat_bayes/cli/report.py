"""``setcat report``."""

import setcat_bayes as sb
from setcat_bayes.cli.fitting import Folder, say_verdict


def command(folder: Folder) -> None:
    """Add the report, predictive checks, DIF and LOO to a calibration folder."""
    from setcat_bayes.workflow.folder import write

    fit = sb.Fit.load(folder)
    write(fit, folder, report=True, overwrite=True)
    say_verdict(fit, full=True)
    print(f"Report: {folder / 'report.html'}")
