"""``setcat refit``."""

import setcat_bayes as sb
from setcat_bayes.cli.dropping import DropFlagged, say_left_out
from setcat_bayes.cli.fitting import Folder, Method, NoReport, Out, Seed, fit_and_save
from setcat_bayes.cli.options import Exclude, Overwrite, entries


def command(
    folder: Folder,
    out: Out,
    drop_flagged: DropFlagged = False,
    exclude: Exclude = None,
    method: Method = None,
    seed: Seed = None,
    no_report: NoReport = False,
    overwrite: Overwrite = False,
) -> None:
    """Calibrate a folder's responses again, without some items."""

    def refit() -> "sb.Fit":
        earlier = sb.Fit.load(folder)
        flagged = earlier.flagged_items if drop_flagged else []
        advised = earlier.items_to_drop if drop_flagged else []
        dropped = dict.fromkeys([*(entries(exclude) or []), *advised])
        say_left_out(dropped, flagged)
        return earlier.refit(exclude=dropped, method=method, seed=seed)

    fit_and_save(refit, out, report=not no_report, overwrite=overwrite)
