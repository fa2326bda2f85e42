"""Imports the engine from the checkout under test. Each environment runs a copy of this as it starts.

An editable install would do, but for the paths in it, which are those of one checkout on Linux.
"""

import json
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

FOLDERS: dict[str, str] = json.loads(os.environ.get("CHECKOUT_PACKAGES", "{}"))


class CheckoutFinder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in FOLDERS:
            return None
        return spec_from_file_location(name, os.path.join(FOLDERS[name], "__init__.py"))


sys.meta_path.append(CheckoutFinder())
