"""The names under which earlier releases pickled their objects."""

import sys

from eval_toolkit._base import values
from eval_toolkit._data import root

sys.modules["eval_toolkit._root"] = root
sys.modules["eval_toolkit._values"] = values
