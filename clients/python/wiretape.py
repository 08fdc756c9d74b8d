"""`import wiretape`, for the light client: it puts the full package in its own place, or else `wiretape_client`.

This is a module where the full package has a folder, so the two can be installed together and removed apart. Python
prefers the folder if they stand side by side. This file is reached where the folder is absent, or later on the path.
"""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location


def _package() -> str:
    for entry in sys.path:
        if os.path.isfile(os.path.join(entry, "wiretape", "__main__.py")):
            return os.path.abspath(os.path.join(entry, "wiretape"))
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "wiretape_client")


_folder = _package()
_spec = spec_from_file_location("wiretape", os.path.join(_folder, "__init__.py"), submodule_search_locations=[_folder])
assert _spec and _spec.loader
sys.modules["wiretape"] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["wiretape"])

if __name__ == "__main__":
    if _folder.endswith("wiretape_client"):
        sys.exit("wiretape: only the light client is installed here, and it has no command line")
    import wiretape.__main__  # noqa: F401
