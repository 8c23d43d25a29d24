"""The roles that a key can have."""

from typing import Literal, get_args

Role = Literal["monitor", "search", "write", "admin"]

ROLES: tuple[Role, ...] = get_args(Role)
"""In ascending order: each role includes the rights of those before it."""
