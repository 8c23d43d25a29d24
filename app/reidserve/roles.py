"""The roles that a key can have."""

from typing import Literal, get_args

Role = Literal["monitor", "search", "write", "admin"]

ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""
