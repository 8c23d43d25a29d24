"""From footage to people: frames, detection, tracking and choosing crops."""
