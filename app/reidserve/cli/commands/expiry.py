"""`reid expiry`."""

from reidserve.cli.options import AsJson, ServerCommands, Yes, ask
from reidserve.cli.output import print_fields, print_json, say
from reidserve.client import Client

expiry = ServerCommands("See whether a jump of the clock has paused expiry, and resume it.")


@expiry.connected()
def show(client: Client, as_json: AsJson = False) -> None:
    """Show whether images and audit entries expire."""
    state = client.expiry()
    if as_json:
        print_json(state)
    else:
        print_fields(
            expiry="paused" if state.paused else "running",
            clock_last_trusted=state.trusted_at,
            resumes=state.resumes_at,
        )


@expiry.connected()
def resume(client: Client, yes: Yes = False) -> None:
    """Confirm that the server's clock is right, as after a long outage."""
    if client.expiry().paused:
        ask("Trust the server's clock, and erase all that is due by it?", yes)
        client.resume_expiry()
    say("Expiry is running.")
