"""What the audit log records."""

from typing import Literal

Action = Literal[
    "search",
    "search_batch",
    "search_stored",
    "search_track",
    "verify",
    "detect",
    "import_video",
    "export_gallery",
    "export_model",
    "delete_image",
    "erase_track",
    "erase_person",
    "delete_gallery",
    "delete_model",
    "expire_images",
    "pause_expiry",
    "resume_expiry",
    "set_retention",
    "create_key",
    "revoke_key",
    "entries_lost",
]
