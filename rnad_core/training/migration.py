"""Where the arrays of a resume state were stored before version 3."""

import re

from rnad_core.storage import Arrays

_MOVED = {
    r"state/learner/(.*)": r"state/\1",
    r"state/auxiliaries/belief/(.*)": r"state/belief/\1",
    r"state/auxiliaries/deployment/((layout_critic|average|target)/.*)": r"state/\1",
    r"state/auxiliaries/deployment/anchor/(.*)": r"state/anchor/weights/\1",
    r"state/auxiliaries/deployment/online/weights/(.*)": r"state/online/\1",
    r"state/auxiliaries/deployment/online/(adam/.*)": r"state/\1",
    r"best_critics/learned/(.*)": r"best_critics/\1",
    r"state/adam/(.*)": r"state/optimizer/0/\1",
}
"""From a present name to the earlier one."""
_RESTARTED = "state/auxiliaries/deployment/online/adam/"
"""It is always SOAP's now, so it begins again in a run that used Adam."""


def migrated(stored: Arrays, fresh: Arrays) -> Arrays:
    """The stored arrays under the names of `fresh`. Those of options that are gone are left out."""
    found = {name: x for name, x in fresh.items() if name.startswith(_RESTARTED)}
    for name in fresh:
        names = [name, *(re.sub(now, then, name) for now, then in _MOVED.items())]
        if earlier := next((x for x in names if x in stored), None):
            found[name] = stored[earlier]
    return found
