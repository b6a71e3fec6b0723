"""From a function object to the `module:name` at which its fingerprint starts."""

import sys
from functools import partial
from typing import Any

from robustsweep.core.claim import Rate
from robustsweep.core.options import is_plain


def locate(entry: Any, model_path: str) -> tuple[str, Any]:
    """Return the root of an entry of a model, and the arguments that `functools.partial` has given it.

    An entry that no top-level name stands for, such as a lambda, has the whole model as its root.
    """
    if isinstance(entry, str):
        return entry, None
    home = getattr(entry.rate if isinstance(entry, Rate) else entry, "__module__", None)
    for module in dict.fromkeys([model_path.partition(":")[0], home]):
        members = vars(sys.modules[module]) if module in sys.modules else {}
        names = [name for name, value in members.items() if value is entry]
        if names:
            own_name = getattr(entry, "__name__", None)
            if own_name in names and home and getattr(sys.modules.get(home), own_name, None) is entry:
                return f"{home}:{own_name}", None
            return f"{module}:{names[0]}", None
    if type(entry) is partial and is_plain([entry.args, entry.keywords]):
        root, inner = locate(entry.func, model_path)
        return root, [inner, entry.args, entry.keywords]
    return model_path, None
